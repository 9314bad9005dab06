"""What runs beside the requests, from the moment the server listens until it is told to stop."""

import asyncio
import gc
import importlib
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from django.conf import settings
from django.core.files import locks
from django.core.management import CommandError
from django.utils.crypto import salted_hmac

from chat.actions.housekeeping import keep_house
from chat.consumers import session_watchdog
from chat.events import hub
from chat.replies.runner import runner
from config import metrics

SDK = "chat.claude.client"


@asynccontextmanager
async def background_work() -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        if settings.REDIS_URL:
            await stack.enter_async_context(_relayed())
        else:
            stack.enter_context(_alone())
        await runner.start(alone=not settings.REDIS_URL)
        stack.push_async_callback(runner.shut_down)
        metrics.running_replies.set_function(runner.runs.__len__)
        for chore in (keep_house, session_watchdog.keep_calling, _freeze_sdk):
            stack.callback(asyncio.create_task(chore()).cancel)
        yield


async def _freeze_sdk() -> None:
    """The SDK loads after `serve` has frozen the rest, and would slow every full collection."""
    while SDK not in sys.modules:  # noqa: ASYNC110
        await asyncio.sleep(1)
    await asyncio.to_thread(importlib.import_module, SDK)  # Waits until it is loaded whole.
    gc.freeze()


@contextmanager
def _alone() -> Iterator[None]:
    """A process that believes itself alone would declare another's replies interrupted."""
    with (settings.DATA_DIR / "serve.lock").open("w") as file:
        if not locks.lock(file, locks.LOCK_EX | locks.LOCK_NB):
            raise CommandError(
                f"Another process already serves {settings.DATA_DIR}. Stop it, choose another "
                "THREADMEND_DATA_DIR, or give both a REDIS_URL."
            )
        yield


@asynccontextmanager
async def _relayed() -> AsyncIterator[None]:
    from chat.events.relay import OUTAGE, RedisRelay

    try:
        relay = RedisRelay(hub, settings.REDIS_URL, site=salted_hmac("relay", "").hexdigest()[:8])
        await relay.start()
    except (*OUTAGE, TypeError, ValueError) as error:  # The last two are bad options in the query.
        raise CommandError(f"Cannot use Redis (6 or later). Check REDIS_URL. {error}") from error
    hub.relay = relay
    metrics.redis_outage.set_function(lambda: not relay.is_connected)
    try:
        yield
    finally:
        await relay.stop()

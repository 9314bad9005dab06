"""What runs beside the requests, from the moment the server listens until it is told to stop."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec

from django.conf import settings

from chat import connection
from chat.events import hub


def exists(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:
        return False


@asynccontextmanager
async def background_work() -> AsyncIterator[None]:
    hub.loop = asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        stack.push_async_callback(connection.close_clients)
        if exists("chat.replies.runner"):
            from chat.replies.runner import runner

            await runner.start(alone=not settings.REDIS_URL)
            stack.push_async_callback(runner.shut_down)
        if exists("chat.actions.housekeeping"):
            from chat.actions.housekeeping import keep_house

            stack.callback(asyncio.create_task(keep_house()).cancel)
        yield

"""One paid call: through the gate, patiently past passing failures, and into the ledger."""

import asyncio
import contextlib
import logging
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from django.db import DatabaseError

from chat import usage
from chat.claude.errors import ApiError
from chat.claude.estimates import block_tokens
from chat.claude.recovery.causes import PASSING_CAUSES, Cause
from chat.claude.recovery.diagnosis import diagnose
from chat.claude.request import Request
from chat.claude.stream import Assembly
from chat.connections import Connection, client_for
from chat.database import in_thread
from chat.replies.job import Job
from chat.replies.stopping import StopSignal

if TYPE_CHECKING:
    from chat.claude.transport import Body

logger = logging.getLogger(__name__)

RETRY_WAITS = (1, 2, 4, 8, 14)  # Seconds: about half a minute in all.
PATIENCE = 30
LONGEST_RETRY_AFTER = 60
END_OF_BODY_WAIT = 0.5
WAITING_FOR = {
    Cause.RATE_LIMIT: "The API’s rate limit was reached.",
    Cause.OVERLOADED: "The API is overloaded.",
    Cause.SERVER: "The API had an error on its side.",
    Cause.UNREACHABLE: "The API could not be reached.",
}

Purpose = Literal["reply", "title", "summary"]


class Enough(Exception):
    """Raised by a listener that needs no more of the response."""


class Listener:
    """What a caller can follow of a call."""

    def arrived(self) -> float | None:
        """More is in the assembly. May name a time before which no more is needed."""
        return None

    async def accepted(self) -> None:
        """The API has begun to answer, so it took the request as it was."""

    def waiting(self, reason: str, seconds: float) -> None:
        """A passing failure will be tried again."""

    def sending(self) -> None:
        """The request goes out again."""


@dataclass
class Caller:
    """Makes the calls for one message, and adds up what they cost."""

    job: Job
    stop: StopSignal
    tally: usage.Tally = field(default_factory=lambda: usage.Tally())

    async def call(
        self,
        connection: Connection,
        request: Request,
        assembly: Assembly,
        listener: Listener,
        *,
        purpose: Purpose,
        input_tokens: int,
    ) -> None:
        """Raises `ApiError`, `Stopped`, or the gate's `Refusal`."""

        def open_call() -> Awaitable[usage.Call]:
            return in_thread(
                usage.open_call,
                connection=connection,
                user_id=self.job.owner_id,
                model_id=request.body["model"],
                purpose=purpose,
                conversation_id=self.job.conversation_id,
                input_tokens=input_tokens,
                max_tokens=request.body["max_tokens"],
            )

        # Nobody waits for a title, so it is not worth a second try.
        backoffs = iter(() if purpose == "title" else RETRY_WAITS)
        waited = 0.0
        while True:
            try:
                return await self._attempt(connection, request, assembly, listener, open_call)
            except ApiError as error:
                cause = diagnose(error).cause
                logger.warning("A %s call failed (%s): %s", purpose, cause, error)
                backoff = next(backoffs, None)
                is_passing = cause in PASSING_CAUSES and error.should_retry is not False
                if backoff is None or not is_passing or assembly.response_has_content:
                    raise
                # The jitter keeps replies that failed together from returning together.
                wait = max(error.retry_after or 0, backoff * random.uniform(0.9, 1.1))
                if waited >= PATIENCE or wait > LONGEST_RETRY_AFTER:
                    raise
            waited += wait
            assembly.expect_response()
            listener.waiting(WAITING_FOR[cause], wait)
            with self.stop.allowed():
                await asyncio.sleep(wait)
            listener.sending()

    async def _attempt(
        self,
        connection: Connection,
        request: Request,
        assembly: Assembly,
        listener: Listener,
        open_call: Callable[[], Awaitable[usage.Call]],
    ) -> None:
        client = await client_for(connection.endpoint)
        assembly.expect_response()
        call = await open_call()
        is_charged = False
        try:
            with self.stop.allowed(), contextlib.suppress(Enough):
                is_charged = True
                async with client.stream(request) as response:
                    await self._receive(response, assembly, listener)
        except ApiError:
            is_charged = assembly.started
            raise
        finally:
            await self._settle(call, assembly, is_charged)

    async def _receive(self, response: "Body", assembly: Assembly, listener: Listener) -> None:
        try:
            await _read_opening(response, assembly, listener)
        finally:
            # Content may share a chunk with the error that ends it.
            if assembly.response_has_content or assembly.ended:
                with self.stop.deferred():
                    await listener.accepted()
        while True:
            needed_at = listener.arrived()
            if assembly.ended:
                return await _read_to_end(response)
            if needed_at:
                response.hold_until(needed_at)
            assembly.take(await response.read())

    async def _settle(self, call: usage.Call, assembly: Assembly, is_charged: bool) -> None:
        counts, estimate = (assembly.usage, None) if assembly.stop_reason else estimated(assembly)
        try:
            tally = await in_thread(
                usage.close_call,
                call,
                usage=counts if is_charged else None,
                model_id=assembly.model,
                estimated_output=estimate if is_charged else None,
            )
        except DatabaseError:
            # The ledger keeps its opening estimate, and the reply must still be saved.
            logger.exception("A call could not be settled")
        else:
            self.tally = usage.add(self.tally, tally)


def estimated(assembly: Assembly) -> tuple[dict[str, Any], int]:
    """The usage and output tokens of a stream that was stopped or cut, which reports neither."""
    blocks = assembly.blocks[assembly.first_block :]
    searches = sum(block.get("type") == "web_search_tool_result" for block in blocks)
    counts = assembly.usage | (
        {"server_tool_use": {"web_search_requests": searches}} if searches else {}
    )
    return counts, block_tokens(block for block in blocks if "tool_use_id" not in block)


async def _read_opening(response: "Body", assembly: Assembly, listener: Listener) -> None:
    """Up to the first content, which shows that the API took the request as it was."""
    while True:
        assembly.take(await response.read())
        if assembly.response_has_content or assembly.ended:
            return
        listener.arrived()


async def _read_to_end(response: "Body") -> None:
    """Only a body that was read to its end leaves a connection that can be used again."""
    with contextlib.suppress(Exception):
        async with asyncio.timeout(END_OF_BODY_WAIT):
            while await response.read():
                pass

"""A provider takes a request and gives events. This package does the only I/O of `chat.claude`.

Its modules load the SDK, which takes a second, so they are imported when first needed.
"""

from collections.abc import AsyncGenerator, Mapping
from typing import NamedTuple, Protocol

from chat.claude.request import Request
from chat.claude.sse import Event


class Chunk(NamedTuple):
    """The next bytes of a response, the events that they complete, and the response's headers."""

    data: bytes
    events: list[Event]
    headers: Mapping[str, str]


class Provider(Protocol):
    def stream(self, request: Request) -> AsyncGenerator[Chunk, None]:
        """Send a request exactly as built. Closing the generator ends the call.

        Raises `ApiError` unless the events reach `message_stop`.
        """

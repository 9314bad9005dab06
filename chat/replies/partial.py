"""What has arrived of a running reply, and the journal from which it is rebuilt after a crash."""

import contextlib
import json
from collections.abc import Iterable
from typing import Self

from chat.claude.assembly import Assembly
from chat.claude.blocks import Block
from chat.claude.errors import ApiError
from chat.claude.sse import Event, EventReader


class PartialReply:
    """A reply may take several responses, whose blocks join up here."""

    def __init__(self) -> None:
        self.response = Assembly()  # The latest one.
        self.journal: list[bytes] = []  # Events that are not checkpointed yet, one a line.
        self._earlier: list[Block] = []
        self._container = ""

    @classmethod
    def from_journal(cls, lines: Iterable[bytes]) -> Self:
        reply = cls()
        for line in lines:
            for event in EventReader().feed(line + b"\n"):
                if event.get("type") == "message_start":
                    reply.begin(Assembly())
                with contextlib.suppress(ApiError):
                    reply.response.take([event])
        return reply

    @property
    def blocks(self) -> list[Block]:
        return self._earlier + self.response.blocks

    @property
    def open_blocks(self) -> set[int]:
        return {len(self._earlier) + index for index in self.response.open_blocks}

    @property
    def container(self) -> str:
        return self.response.container or self._container

    def begin(self, response: Assembly) -> None:
        """Go on to another response. One that broke off had nothing in it, and is dropped."""
        if self.response.ended:
            self._earlier, self._container = self.blocks, self.container
        self.response = response

    def follow(self, response: Assembly, events: list[Event]) -> None:
        """Take note of the events that `response` has just been given."""
        if response is not self.response:
            self.begin(response)
        self.journal += [f"data: {json.dumps(event)}".encode() for event in events]

    def forget_container(self) -> None:
        self._container = self.response.container = ""

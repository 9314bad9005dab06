"""Stop may come at any moment, but takes effect only while we wait for someone else.

Cancelling the task at any `await` would abandon database work half-way in its thread.
"""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any


class Stopped(Exception):
    pass


class StopSignal:
    def __init__(self) -> None:
        self.state = ""  # What the reply becomes, once a stop was asked for.
        self._waiting: asyncio.Task[Any] | None = None
        self._has_cancelled = False

    def request(self, state: str) -> None:
        self.state = self.state or state
        self._interrupt()

    def check(self) -> None:
        if self.state:
            raise Stopped

    @contextlib.contextmanager
    def allowed(self) -> Iterator[None]:
        """Let a stop end this block at any `await`, with `Stopped`."""
        self.check()
        outer, self._waiting = self._waiting, asyncio.current_task()
        try:
            yield
        except asyncio.CancelledError:
            if self._has_cancelled and self._waiting and not self._waiting.uncancel():
                raise Stopped from None
            raise
        finally:
            self._waiting = outer

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        """Hold a stop back until the first `await` after this block."""
        outer, self._waiting = self._waiting, None
        try:
            yield
        finally:
            self._waiting = outer
            if self.state:
                asyncio.get_running_loop().call_soon(self._interrupt)

    def _interrupt(self) -> None:
        if self._waiting and not self._has_cancelled:
            self._has_cancelled = True
            self._waiting.cancel()

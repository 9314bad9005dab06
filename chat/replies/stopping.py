"""Stop may come at any moment, but takes effect only while we wait for the API.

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

    def request(self, state: str) -> None:
        if not self.state:
            self.state = state
            if self._waiting:
                self._waiting.cancel()

    @contextlib.contextmanager
    def allowed(self) -> Iterator[None]:
        self._raise_if_requested()
        task = self._waiting = asyncio.current_task()
        try:
            yield
        except asyncio.CancelledError:
            if task and self.state and not task.uncancel():
                raise Stopped from None
            raise
        finally:
            self._waiting = None

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        waiting, self._waiting = self._waiting, None
        try:
            yield
        finally:
            self._waiting = waiting
        self._raise_if_requested()

    def _raise_if_requested(self) -> None:
        if self.state:
            raise Stopped

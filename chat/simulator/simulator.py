"""The simulator as its users see it: start, stop, script, inspect."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .cues import Cues
from .scripting import Fault, Record, Script, Switches
from .signing import SECRET

if TYPE_CHECKING:
    from .server import Server


class Simulator(Switches):
    def __init__(self, secret: bytes = SECRET, pace: float = 0.0, *, record: bool = False) -> None:
        super().__init__()
        self.secret = secret
        self.pace = pace
        self.record = record
        self.requests: list[Record] = []
        self.url = ""
        self.cues = Cues()
        self._server: Server | None = None

    async def start(self, port: int = 0) -> str:
        # Imported here, so that a site that never simulates never pays for aiohttp's server.
        from .server import Server

        if self._server:
            raise RuntimeError("The simulator is already running")
        server = Server(self)
        self.url = await server.start(port)
        self._server = server
        return self.url

    async def stop(self) -> None:
        if server := self._server:
            self._server = None
            await server.stop()

    @contextmanager
    def in_thread(self, port: int = 0) -> Iterator[str]:
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, name="simulator", daemon=True)
        thread.start()
        try:
            url = asyncio.run_coroutine_threadsafe(self.start(port), loop).result()
            try:
                yield url
            finally:
                asyncio.run_coroutine_threadsafe(self.stop(), loop).result()
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()

    def script(self, *items: Script | Fault) -> None:
        """Queue the answers to the next requests to /v1/messages."""
        self.cues.add(*items)

    @property
    def holding(self) -> bool:
        """Whether a reply is waiting at its `hold_after`."""
        return self.cues.holding

    def release(self) -> None:
        """Let held replies go on or, if none has begun, the next one."""
        self.cues.release()

    def reset(self) -> None:
        """Forget the queue, records, files, containers and cache, and restore the switches."""
        self.cues.clear()
        self.requests.clear()
        Switches.__init__(self)
        if self._server:
            self._server.forget()

"""A running reply as numbered frames. Whoever misses one asks for a snapshot."""

import asyncio
import json
from typing import Any

from chat.claude.stream import Assembly
from chat.events import Event, conversation_topic, hub
from chat.rendering.live import LiveBody
from chat.replies.job import Job
from chat.replies.pacing import TIMER_PRECISION, Pacing

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Broadcast:
    def __init__(self, job: Job, assembly: Assembly, pacing: Pacing) -> None:
        self._topic = conversation_topic(job.conversation_id)
        self._name = {"reply": job.message_id, "run": job.lease.hex[:8]}
        self._assembly = assembly
        self._pacing = pacing
        self._loop = asyncio.get_running_loop()
        self._body = LiveBody()
        self._number = 0
        self._status: dict[str, Any] | None = None
        self._due = 0.0  # When the wait that the status names is over.
        self._timer: asyncio.TimerHandle | None = None
        self._next_frame = 0.0
        self._has_shown_content = False

    def touch(self) -> float | None:
        """More of the reply has arrived. Under load, returns when the next frame is due."""
        if not self._timer:
            if self._next_frame - self._loop.time() > TIMER_PRECISION:
                self._timer = self._loop.call_at(self._next_frame, self._flush)
            else:
                self._flush()
        return self._next_frame if self._has_shown_content and self._pacing.is_batching else None

    def show_status(self, text: str = "", *, wait: float = 0, is_alarm: bool = False) -> None:
        status = {"text": text, "alarm": is_alarm} if text else None
        if status != self._status or wait:
            self._status, self._due = status, self._loop.time() + wait
            self._publish("frame", ops=[], status=self._current_status())

    def snapshot(self, kind: str = "snapshot") -> None:
        """Pages that are up to date pass over a `snapshot`, but not over a `restart`."""
        self._publish(kind, ops=self._body.snapshot(), status=self._current_status())

    def heartbeat(self) -> None:
        """An empty frame, by whose number a page notices that it missed the one before."""
        if self._loop.time() > self._next_frame + 1:
            self._publish("frame", ops=[])

    def restart(self) -> None:
        self._body = LiveBody()
        self._body.update(self._assembly.blocks, self._assembly.open_blocks, flush=True)
        self.snapshot("restart")

    def close(self) -> None:
        """Whatever is still held back comes with the stored reply."""
        if self._timer:
            self._timer.cancel()

    def _flush(self) -> None:
        self._timer = None
        assembly = self._assembly
        self._body.markdown.colours = not self._pacing.is_busy  # They come at the end in any case.
        if ops := self._body.update(assembly.blocks, assembly.open_blocks):
            self._publish("frame", ops=ops)
        # Until the first words are out, nothing waits.
        self._has_shown_content = self._has_shown_content or assembly.response_has_content
        due = self._pacing.next_frame(self._loop.time())
        if self._has_shown_content:
            self._next_frame = due
        if self._body.behind:
            self._timer = self._loop.call_at(due, self._flush)

    def _current_status(self) -> dict[str, Any] | None:
        return self._status and self._status | {"wait": max(self._due - self._loop.time(), 0)}

    def _publish(self, kind: str, **fields: Any) -> None:
        self._number += 1
        frame = {"type": kind, **self._name, "number": self._number, **fields}
        hub.publish(self._topic, Event("frame", encode(frame)))

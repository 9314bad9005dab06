"""Publish and subscribe within one process, and through a relay when there are several.

Channels' in-memory layer scans every channel for each message and drops past a hundred, which is
too slow and too lossy for the frames of a reply.
"""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, Protocol


class Event(NamedTuple):
    kind: str
    data: str = ""


Listener = Callable[[Event], None]

# Every listener gets this when events may have been missed, and should look for itself.
MISSED = Event("missed")


class Relay(Protocol):
    """Carries events to the other processes, which hand them to their `Hub.deliver`."""

    def publish(self, topic: str, event: Event) -> None: ...

    def subscribe(self, topic: str) -> None: ...

    def unsubscribe(self, topic: str) -> None: ...


class Hub:
    def __init__(self) -> None:
        self.relay: Relay | None = None
        self.loop: asyncio.AbstractEventLoop | None = None
        self._listeners: dict[str, list[Listener]] = {}

    def subscribe(self, topic: str, listener: Listener) -> None:
        """Have a listener called with each event on a topic.

        Listeners are called on the event loop, and must not wait.
        """
        self.loop = asyncio.get_running_loop()
        if topic not in self._listeners and self.relay:
            self.relay.subscribe(topic)
        self._listeners[topic] = [*self._listeners.get(topic, []), listener]

    def unsubscribe(self, topic: str, listener: Listener) -> None:
        if others := [other for other in self._listeners.get(topic, []) if other != listener]:
            self._listeners[topic] = others
        elif self._listeners.pop(topic, None) and self.relay:
            self.relay.unsubscribe(topic)

    def publish(self, topic: str, event: Event) -> None:
        """Send an event to every process's listeners. Call it on the event loop."""
        self.deliver(topic, event)
        if self.relay:
            self.relay.publish(topic, event)

    def publish_from_thread(self, topic: str, event: Event) -> None:
        if self.loop and not self.loop.is_closed():
            self.loop.call_soon_threadsafe(self.publish, topic, event)

    def deliver(self, topic: str, event: Event) -> None:
        for listener in self._listeners.get(topic, ()):
            listener(event)


hub = Hub()

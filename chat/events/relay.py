"""Joins the hubs of several processes through Redis.

Everything goes down one connection, which Redis 6 and later allow for a subscriber. So commands
take effect in the order that they were given, and a request published just after subscribing
cannot be answered before the subscription holds. Nothing waits for a reply.

Redis keeps nothing for an absent subscriber, and we keep nothing for an absent Redis. A process
that was cut off tells its own listeners and everyone else's to look for themselves.
"""

import asyncio
import logging
import secrets
from contextlib import suppress
from typing import Any

from redis.asyncio import ConnectionPool
from redis.exceptions import RedisError

from chat.events.hub import MISSED, Event, Hub

logger = logging.getLogger(__name__)

EVERYONE = "everyone"
PING_INTERVAL = 3
TIMEOUT = 10
RETRY_DELAY = 0.25
OUTAGE = (RedisError, OSError)


class RedisRelay:
    def __init__(self, hub: Hub, url: str, site: str) -> None:
        """`site` keeps apart the sites that share a Redis, whose channels know no databases."""
        self._hub = hub
        self._prefix = f"threadmend.{site}."
        self._origin = f"{secrets.token_hex(6)} ".encode()
        pool: Any = ConnectionPool.from_url(url, protocol=3, socket_timeout=TIMEOUT)
        self._connection = pool.make_connection()
        self._topics = {EVERYONE}
        self._outbox: list[tuple[str | bytes, ...]] = []
        self._has_mail = asyncio.Event()
        self.is_connected = False

    async def start(self) -> None:
        """Connect to Redis and start relaying.

        Raises one of `OUTAGE` if Redis does not answer now. Later outages are ridden out.
        """
        await self._connect()
        self._task = asyncio.create_task(self._keep_relaying())

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)
        with suppress(*OUTAGE):
            if self.is_connected:
                await self._flush()
            await self._connection.disconnect()
        self.is_connected = False

    def publish(self, topic: str, event: Event) -> None:
        payload = f"{event.kind} {event.data}".encode(errors="surrogatepass")
        self._send("PUBLISH", self._prefix + topic, self._origin + payload)

    def subscribe(self, topic: str) -> None:
        self._topics.add(topic)
        self._send("SUBSCRIBE", self._prefix + topic)

    def unsubscribe(self, topic: str) -> None:
        self._topics.discard(topic)
        self._send("UNSUBSCRIBE", self._prefix + topic)

    def _send(self, *command: str | bytes) -> None:
        if self.is_connected:
            self._outbox.append(command)
            self._has_mail.set()

    async def _connect(self) -> None:
        await self._connection.connect()
        self._outbox.clear()
        self.is_connected = True
        self._send("SUBSCRIBE", *(self._prefix + topic for topic in self._topics))

    async def _keep_relaying(self) -> None:
        while True:
            try:
                async with asyncio.TaskGroup() as tasks:
                    for work in (self._read, self._write, self._ping):
                        tasks.create_task(work())
            except ExceptionGroup as errors:
                logger.warning("Lost the connection to Redis: %r", errors.exceptions[0])
            self.is_connected = False
            while not self.is_connected:
                await asyncio.sleep(RETRY_DELAY)
                with suppress(*OUTAGE):
                    await self._connection.disconnect(nowait=True)
                    await self._connect()
            logger.info("Connected to Redis again")
            self.publish(EVERYONE, MISSED)
            self._deliver(EVERYONE, MISSED)

    async def _write(self) -> None:
        while True:
            await self._has_mail.wait()
            await self._flush()

    async def _flush(self) -> None:
        commands, self._outbox = self._outbox, []
        self._has_mail.clear()
        if not self._connection.is_connected:  # The client would reconnect behind our back.
            raise ConnectionResetError
        await self._connection.send_packed_command(self._connection.pack_commands(commands))

    async def _ping(self) -> None:
        """Ping Redis regularly, so that a read which times out means that Redis is gone."""
        while True:
            await asyncio.sleep(PING_INTERVAL)
            self._send("PING")

    async def _read(self) -> None:
        while True:
            match await self._connection.read_response(
                push_request=True, disconnect_on_error=False
            ):
                case [b"message", channel, payload] if not payload.startswith(self._origin):
                    _, kind, data = payload.decode(errors="surrogatepass").split(" ", 2)
                    self._deliver(channel.decode().removeprefix(self._prefix), Event(kind, data))

    def _deliver(self, topic: str, event: Event) -> None:
        for each in list(self._topics) if topic == EVERYONE else [topic]:
            try:
                self._hub.deliver(each, event)
            except Exception:
                logger.exception("A listener failed")

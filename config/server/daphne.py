import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import partial
from typing import Any

from daphne import server
from django.conf import settings
from twisted.internet.defer import Deferred

from config import logs, metrics
from config.server.requests import Request
from config.server.sockets import Socket, accept_compression, unsent

logger = logging.getLogger(__name__)

Message = dict[str, Any]

DOWNLOAD_BACKLOG = 1024 * 1024
SHUTDOWN_SECONDS = 15


class CannotListen(Exception):
    pass


class Server(server.Server):  # type: ignore[misc]
    """Serves `application` inside the context that `lifespan` gives for the port in use."""

    def __init__(
        self,
        application: Callable[..., Coroutine[Any, Any, None]],
        host: str,
        port: int,
        lifespan: Callable[[int], AbstractAsyncContextManager[None]],
    ) -> None:
        interface = host.replace(":", r"\:")
        super().__init__(
            application,
            endpoints=[f"tcp:port={port}:interface={interface}:backlog=1024"],
            websocket_max_message_size=settings.SOCKET_MESSAGE_LIMIT,
            websocket_max_frame_size=settings.SOCKET_MESSAGE_LIMIT,
            ready_callable=self._prepare,
            server_name="threadmend",
        )
        self._lifespan = lifespan
        self._running = AsyncExitStack()
        self._failure: Exception | None = None

    def run(self) -> None:
        super().run()
        if self._failure:
            raise self._failure

    def listen_error(self, failure: Any) -> None:
        error = getattr(failure.value, "socketError", failure.value)
        self._failure = CannotListen(getattr(error, "strerror", None) or error)
        self.stop()

    def listen_success(self, port: Any) -> None:
        self._listener = port

    def _prepare(self) -> None:
        build_protocol = self.http_factory.buildProtocol

        def build_with_limits(address: object) -> object:
            protocol = build_protocol(address)
            protocol.requestFactory = Request
            return protocol

        self.http_factory.buildProtocol = build_with_limits
        self.ws_factory.protocol = Socket
        self.ws_factory.setProtocolOptions(perMessageCompressionAccept=accept_compression)
        metrics.open_sockets.set_function(self.ws_factory.getConnectionCount)
        self._listener.stopReading()  # Connections wait in the backlog until we are ready.
        self._starting = asyncio.get_event_loop().create_task(self._start())

    async def _start(self) -> None:
        try:
            await self._running.enter_async_context(self._lifespan(self._listener.getHost().port))
        except Exception as error:
            self._failure = error
            self.stop()
        else:
            self._listener.startReading()

    def create_application(self, protocol: Any, scope: Message) -> asyncio.Queue[Message]:
        queue: asyncio.Queue[Message] = asyncio.Queue()

        async def receive_body() -> Message:
            if chunk := protocol.next_chunk():
                await asyncio.sleep(0)  # Other people's streams go on between the chunks.
                return {"type": "http.request", "body": chunk, "more_body": True}
            return await queue.get()

        if isinstance(protocol, Request):
            receive, send = receive_body, partial(self._send_paced, protocol)
        else:
            receive, send = queue.get, partial(self.handle_reply, protocol)
            # After the loop's present round: a send may hand the processor to its reader.
            send_soon = partial(asyncio.get_event_loop().call_soon, protocol.serverSend)
            scope["extensions"] = {"threadmend.send_soon": {"text": send_soon}}
        _allow_own_address(scope["server"][0])
        task = asyncio.ensure_future(self._answer(scope, receive, send))
        self.connections[protocol]["application_instance"] = task
        return queue

    async def _answer(
        self,
        scope: Message,
        receive: Callable[[], Awaitable[Message]],
        send: Callable[[Message], Awaitable[None]],
    ) -> None:
        logs.request_id.set(secrets.token_hex(6))
        await self.application({"asgi": {"version": "3.0"}, **scope}, receive, send)

    async def _send_paced(self, request: Request, message: Message) -> None:
        """Daphne would take a whole download into memory, however slowly it is read."""
        while request.channel and unsent(request.transport) > DOWNLOAD_BACKLOG:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await self.handle_reply(request, message)

    def kill_all_applications(self) -> Deferred[None]:
        return Deferred.fromFuture(asyncio.ensure_future(self._shut_down()))

    async def _shut_down(self) -> None:
        await self._starting
        self._listener.stopListening()
        try:
            await asyncio.wait_for(self._running.aclose(), SHUTDOWN_SECONDS)
        except Exception:
            logger.exception("The server did not wind down in good order")
        # Daphne's own method trips over a connection that has no application yet.
        tasks = [
            c["application_instance"]
            for c in self.connections.values()
            if "application_instance" in c
        ]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _allow_own_address(address: str) -> None:
    """An address that a connection arrived at is this machine's, so it is safe as a host."""
    host = f"[{address}]" if ":" in address else address
    if host not in settings.ALLOWED_HOSTS:
        settings.ALLOWED_HOSTS.append(host)

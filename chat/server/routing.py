import time
from typing import Any

from channels.routing import ProtocolTypeRouter
from django.core.handlers.asgi import ASGIHandler

from chat import api
from chat.consumers import PageConsumer
from chat.server import static_files
from chat.server.middleware import observe


def routes() -> ProtocolTypeRouter:
    """What answers each kind of connection."""
    pages = static_files.served_before(ASGIHandler())

    async def http(scope: Any, receive: Any, send: Any) -> None:
        if scope["path"].startswith(api.PREFIX):
            started = time.perf_counter()
            observe(scope["method"], *await api.serve(scope, receive, send), started)
        else:
            await pages(scope, receive, send)

    return ProtocolTypeRouter({"http": http, "websocket": PageConsumer.as_asgi()})

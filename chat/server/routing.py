from channels.routing import ProtocolTypeRouter
from django.core.handlers.asgi import ASGIHandler

from chat.consumers import PageConsumer
from chat.server import static_files


def routes() -> ProtocolTypeRouter:
    """What answers each kind of connection."""
    pages = static_files.served_before(ASGIHandler())
    return ProtocolTypeRouter({"http": pages, "websocket": PageConsumer.as_asgi()})

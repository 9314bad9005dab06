"""The ASGI application. It is the whole site, whether `serve` or plain `daphne` runs it."""

import secrets
from typing import Any

from django.conf import settings
from django.urls import get_resolver

from chat import connections
from chat.server import logs
from chat.server.daphne.server import follow_daphne
from chat.server.lifespan import Lifespan, prepare_data
from chat.server.routing import routes


def create_application() -> "Application":
    connections.from_environment()  # A mistake in its variables stops the start, with a sentence.
    prepare_data()
    get_resolver().url_patterns  # noqa: B018 (loads the views before the first request)
    application = Application()
    follow_daphne(application.lifespan)
    return application


class Application:
    def __init__(self) -> None:
        self.lifespan = Lifespan()
        self._routes = routes()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await self.lifespan.start()
        logs.request_id.set(secrets.token_hex(6))
        if scope.get("server"):
            _allow_own_address(scope["server"][0])
        await self._routes(scope, receive, send)


def _allow_own_address(address: str) -> None:
    """Accept an address of this machine as a host name.

    An address that a connection arrived at is this machine's, so it is safe as a host.
    """
    host = f"[{address}]" if ":" in address else address
    if host not in settings.ALLOWED_HOSTS:
        settings.ALLOWED_HOSTS.append(host)

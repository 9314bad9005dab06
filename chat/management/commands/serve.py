import socket
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError
from django.utils.module_loading import import_string

from chat.accounts import first_run_link
from chat.database import in_thread
from chat.server.daphne.server import Server

EVERY_INTERFACE = ("0.0.0.0", "::")


class Command(BaseCommand):
    help = "Bring the database and static files up to date, and serve the chat."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        if not 0 <= port <= 65535:
            raise CommandError("The port must be between 0 and 65535.")
        try:
            application = import_string(settings.ASGI_APPLICATION)
        except ImproperlyConfigured as error:
            raise CommandError(error) from error
        own_names = [socket.gethostname(), f"{socket.gethostname()}.local"]
        settings.ALLOWED_HOSTS += own_names if host in EVERY_INTERFACE else [host]
        server = Server(application, host, port, lambda port: in_thread(self.announce, host, port))
        server.run()
        if not server.has_started:
            sys.exit(1)  # The log says why.

    def announce(self, host: str, port: int) -> None:
        name = "localhost" if host in EVERY_INTERFACE else f"[{host}]" if ":" in host else host
        url = settings.PUBLIC_URL or f"http://{name}:{port}"
        lines = [f"Threadmend is at {url}/ (data in {settings.DATA_DIR})"]
        if host in EVERY_INTERFACE and not settings.PUBLIC_URL:
            lines.append(
                f"Other machines can use this one's IP address or http://{socket.gethostname()}:"
                f"{port}/, unencrypted. For another name or HTTPS, set THREADMEND_PUBLIC_URL."
            )
        if link := first_run_link(url):
            lines.append(f"Create the administrator with this one-time link: {link}")
        self.stdout.write("\n".join(lines))
        self.stdout.flush()

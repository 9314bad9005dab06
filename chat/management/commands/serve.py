import gc
import socket
import sys
from argparse import ArgumentParser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files import locks
from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError, connection
from django.urls import get_resolver
from django.utils.module_loading import import_string

from chat.accounts import first_run_link
from chat.database import in_thread
from config import environment, schema, static_files
from config.lifespan import background_work
from config.server.daphne import CannotListen, Server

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
            environment.check_connection()
        except ImproperlyConfigured as error:
            raise CommandError(error) from error
        self.prepare_data()
        application = import_string(settings.ASGI_APPLICATION)
        get_resolver().url_patterns  # noqa: B018 (loads the views before the first request)
        gc.freeze()  # A full collection over all that was imported would stall every stream.
        gc.set_threshold(20_000)  # Frames make much short-lived garbage and hardly any cycles.
        # The loop gives up the interpreter at every read and write, and by default would wait
        # 5 ms to get it back from a busy database thread.
        sys.setswitchinterval(0.001)
        try:
            Server(application, host, port, partial(self.lifespan, host)).run()
        except CannotListen as error:
            raise CommandError(
                f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
            ) from error

    def prepare_data(self) -> None:
        with (settings.DATA_DIR / "start.lock").open("w") as lock:
            locks.lock(lock, locks.LOCK_EX)
            try:
                schema.migrate_if_needed(self.say)
            except DatabaseError as error:
                raise CommandError(
                    f"Cannot use the database ({error}). Check DATABASE_URL and the data folder."
                ) from error
            static_files.collect_if_changed()
        connection.close()

    @asynccontextmanager
    async def lifespan(self, host: str, port: int) -> AsyncIterator[None]:
        own_names = [socket.gethostname(), f"{socket.gethostname()}.local"]
        settings.ALLOWED_HOSTS += own_names if host in EVERY_INTERFACE else [host]
        async with background_work():
            await in_thread(self.announce, host, port)
            yield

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
        self.say("\n".join(lines))

    def say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()

from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError

from chat import connections
from chat.actions.tokens import create_token, reveal
from chat.management.failures import explained
from chat.management.people import user_id_of

LONGEST_NAME = 60


class Command(BaseCommand):
    help = "Make a token for the Messages endpoint, and print it. It cannot be shown again."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", required=True, metavar="NAME")
        parser.add_argument("--name", default="Command line", help="what the token is for")
        parser.add_argument("--connection", metavar="NAME", help="if not the default one")

    def handle(self, *args: Any, **options: Any) -> None:
        if not 0 < len(options["name"]) <= LONGEST_NAME:
            raise CommandError(f"A token's name has 1 to {LONGEST_NAME} characters.")
        with explained("make a token"):
            user = User.objects.get(pk=user_id_of(options["user"]))
            token = create_token(user, options["name"], _connection(options["connection"]))
            self.stdout.write(str(reveal(token)))


def _connection(name: str | None) -> connections.Connection:
    if name is None:
        return connections.current()
    by_name = {connection.name: connection for connection in connections.available()}
    if name not in by_name:
        raise CommandError(f"There is no connection named {name}. In use: {', '.join(by_name)}.")
    return by_name[name]

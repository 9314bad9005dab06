from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from chat.management.repair import command


class Command(BaseCommand):
    """For `help` and `call_command`. The command line goes to `repair` without loading Django."""

    help = command.DESCRIPTION
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        command.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if status := command.run(
            options["file"], options["output"], options["error"], options["check"]
        ):
            raise SystemExit(status)

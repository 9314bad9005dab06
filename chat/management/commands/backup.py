from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from chat.backup import back_up
from chat.management.failures import explained


class Command(BaseCommand):
    help = "Write a consistent copy of the site, which may be running, to one file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        with explained(f"write {file}"):
            manifest = back_up(file)
        self.stdout.write(f"Backed up {manifest.summary} to {file}. It holds no secret key.")

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from chat.backup import back_up
from chat.refusal import Refusal


class Command(BaseCommand):
    help = "Write a consistent copy of the site, which may be running, to one file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            manifest = back_up(file)
        except Refusal as refusal:
            raise CommandError(refusal) from refusal
        except DatabaseError as error:
            raise CommandError(f"The database failed: {error}") from error
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror or error}.") from error
        self.stdout.write(f"Backed up {manifest.summary} to {file}. It holds no secret key.")

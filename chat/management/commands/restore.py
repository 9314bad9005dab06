from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from chat.backup import restore
from chat.management.failures import explained


class Command(BaseCommand):
    help = "Bring a backup back, into a site that has no users yet."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        with explained(f"restore {file}"):
            restored = restore(file)
        self.stdout.write(f"Restored {restored.manifest.summary}.")
        if restored.unreadable_secrets:
            self.stdout.write(
                "This site has another secret key. Use the old one, or enter these again at "
                f"/admin/: {', '.join(restored.unreadable_secrets)}."
            )
        if restored.texts_with_nul:
            self.stdout.write(
                f"PostgreSQL cannot store NUL, so it became U+FFFD in {restored.texts_with_nul} of "
                "the titles, names and instructions. Messages are unchanged."
            )

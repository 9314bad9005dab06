from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from chat.management.failures import explained
from chat.tools import libraries


class Command(BaseCommand):
    help = "Fetch the libraries that artifacts may use, such as React, into the data folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--registry", metavar="URL", default="", help=f"A mirror of {libraries.REGISTRY}."
        )

    def handle(self, *args: Any, registry: str, **options: Any) -> None:
        with explained("keep the libraries"):
            for library in libraries.missing():
                libraries.fetch(library, registry)
                self.stdout.write(f"Fetched {library.package} {library.version}.")
        self.stdout.write(f"All {len(libraries.LIBRARIES)} libraries are in the data folder.")

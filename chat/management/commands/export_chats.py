import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from chat.exports import archive
from chat.management.failures import explained
from chat.management.people import user_id_of
from chat.phrases import printable


class Command(BaseCommand):
    help = "Write everything that a person has to one zip, which import_chats reads."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", required=True, metavar="NAME")
        parser.add_argument(
            "file", nargs="?", metavar="FILE", help="a new file, or - for standard output"
        )
        parser.add_argument("-o", "--output", metavar="FILE", help="the same as FILE")

    def handle(self, *args: Any, **options: Any) -> None:
        left_out: list[str] = []
        chunks = archive.zip_chunks(user_id_of(options["user"]), left_out)
        path = Path(options["output"] or options["file"] or archive.file_name())
        if str(path) == "-":
            sys.stdout.buffer.writelines(chunks)
        else:
            self._save(chunks, path)
        if left_out:
            names = (f"\n- {printable(name)}" for name in left_out)
            raise CommandError(f"The rest was exported. {archive.LEFT_OUT}{''.join(names)}")

    def _save(self, chunks: Iterator[bytes], path: Path) -> None:
        private = partial(os.open, mode=0o600)
        with explained(f"write {path}"), open(path, "xb", opener=private) as file:
            try:
                file.writelines(chunks)
                file.flush()
            except BaseException:
                path.unlink()
                raise
        self.stdout.write(str(path))

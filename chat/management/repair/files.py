"""Reading the stuck file, and saving its copy in the same encoding without replacing it."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

STREAM = "-"
BOM = "\ufeff"
# Unlike these, the names that `json` gives would drop a byte-order mark or change its order.
EXACT_ENCODINGS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


@dataclass
class Text:
    """A file's text, in lines: one emoji would make a single string four times as large."""

    lines: list[str]  # What lies between line feeds, carriage returns included.
    encoding: str
    mark: str

    def encoded(self) -> Iterator[bytes]:
        for index, line in enumerate(self.lines):
            yield (("\n" if index else self.mark) + line).encode(self.encoding, "surrogateescape")


def read(file: str) -> Text:
    content = sys.stdin.buffer.read() if file == STREAM else Path(file).read_bytes()
    encoding = EXACT_ENCODINGS.get(content[:2], "utf-8")
    lines = [""]
    for line in io.TextIOWrapper(io.BytesIO(content), encoding, "surrogateescape", newline="\n"):
        lines[-1:] = line.split("\n")
    mark = BOM if lines[0].startswith(BOM) else ""
    lines[0] = lines[0].removeprefix(BOM)
    return Text(lines, encoding, mark)


def is_input(output: str, file: str) -> bool:
    """Whether the output is the input, even through a link or the shell's redirection."""
    with suppress(OSError, ValueError):
        given = os.fstat(sys.stdin.fileno()) if file == STREAM else Path(file).stat()
        target = os.fstat(sys.stdout.fileno()) if output == STREAM else Path(output).stat()
        return stat.S_ISREG(given.st_mode) and os.path.samestat(given, target)
    return False


def save(text: Text, file: str, output: str | None) -> Path:
    """Writes the copy. Only a named file is replaced, since an earlier copy may be in use."""
    path = Path(output) if output else _free_name(Path(file))
    with open(path, "wb" if output else "xb", opener=partial(os.open, mode=0o600)) as copy:
        copy.writelines(text.encoded())
    return path


def _free_name(given: Path) -> Path:
    names = (f"{given.stem}.repaired{f'-{n}' if n > 1 else ''}{given.suffix}" for n in count(1))
    return next(path for name in names if not os.path.lexists(path := given.parent / name))

"""Reads a file from standard input, and writes a line of JSON, the preview and the content."""

import contextlib
import importlib
import json
import os
import sys

from chat.refusal import Refusal

from . import Converted

MEMORY_LIMIT = 2 * 1024**3
JOBS = {
    "image": ("images", "convert", "image"),
    "preview": ("images", "describe", "image"),
    "pdf": ("pdfs", "convert", "PDF"),
    "office": ("office", "convert", "document"),
}


def hold_back() -> None:
    if sys.platform != "win32":
        import resource

        os.nice(10)
        with contextlib.suppress(ValueError, OSError):  # The system's own limit may be lower.
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))


def convert(job: str, content: bytes) -> Converted:
    module, function, noun = JOBS[job]
    converter = getattr(importlib.import_module(f".{module}", __package__), function)
    try:
        converted: Converted = converter(content)
    except (Refusal, MemoryError):
        raise
    except Exception as error:  # Parsers answer a damaged file with errors of every kind.
        raise Refusal(
            f"This {noun} is damaged or incomplete. Save or download it again, and attach that."
        ) from error
    return converted


def main() -> None:
    hold_back()
    try:
        fields = convert(sys.argv[1], sys.stdin.buffer.read())._asdict()
        body = [fields.pop("preview"), fields.pop("content")]
        fields["preview_size"] = len(body[0])
    except Refusal as refusal:
        fields, body = {"refusal": str(refusal)}, []
    sys.stdout.buffer.writelines([json.dumps(fields).encode(), b"\n", *body])


if __name__ == "__main__":
    main()

"""Does one job. Input and output are each a line of JSON, followed by the bytes it describes."""

import contextlib
import json
import os
import sys

from chat.refusal import Refusal

from . import Converted, formats

MEMORY_LIMIT = 2 * 1024**3


def limit_resources() -> None:
    if sys.platform != "win32":
        import resource

        os.nice(10)
        with contextlib.suppress(ValueError, OSError):  # The system's own limit may be lower.
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))


def main() -> None:
    limit_resources()
    job, name = json.loads(sys.stdin.buffer.readline())
    try:
        converted: Converted = formats.convert(job, name, sys.stdin.buffer.read())
        fields = converted._asdict()
        body = {key: fields.pop(key) for key in ("preview", "original", "content")}
        fields["sizes"] = {key: len(value) for key, value in body.items()}
    except Refusal as refusal:
        fields, body = {"refusal": str(refusal)}, {}
    sys.stdout.buffer.writelines([json.dumps(fields).encode(), b"\n", *body.values()])


if __name__ == "__main__":
    main()

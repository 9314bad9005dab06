"""Converting in a process of its own.

There a heavy file cannot hold the interpreter's lock against other people's streams, a bomb runs
into limits of time and memory, and the server never carries the libraries.
"""

import json
import logging
import os
import subprocess
import sys
import threading
from pathlib import Path

from chat.attachments.conversion import Converted
from chat.refusal import Refusal

logger = logging.getLogger(__name__)

TIME_LIMIT = 60
HERE = Path(__file__).parent
INHERITED = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "TMPDIR", "TEMP")  # And so no secret.
TOO_HEAVY = "This file takes too much time or memory to read. Attach a smaller part of it."

_places = threading.BoundedSemaphore(min(4, max(2, os.cpu_count() or 1)))


def run(job: str, content: bytes) -> Converted:
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    # Run as a top-level package, it starts without `chat.attachments` and so without Django.
    environment["PYTHONPATH"] = os.pathsep.join([str(HERE), *filter(None, sys.path)])
    try:
        with _places:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "conversion", job],
                input=content,
                capture_output=True,
                env=environment,
                timeout=TIME_LIMIT,
                check=True,
            )
    except subprocess.TimeoutExpired:
        raise Refusal(TOO_HEAVY) from None
    except subprocess.CalledProcessError as error:
        logger.warning("Converting a file (%s) ended with status %s.", job, error.returncode)
        raise Refusal(TOO_HEAVY) from None
    header, _, body = done.stdout.partition(b"\n")
    fields = json.loads(header)
    if "refusal" in fields:
        raise Refusal(fields["refusal"])
    split = fields.pop("preview_size")
    return Converted(**fields, preview=body[:split], content=body[split:])

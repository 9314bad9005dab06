"""Runs conversions in a process of their own, and shares those processes out fairly.

There a heavy file cannot hold the interpreter's lock against other people's streams, a bomb runs
into limits of time and memory, and the server never carries the libraries.
"""

import io
import json
import logging
import os
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chat.attachments.conversion import Converted
from chat.refusal import Refusal

logger = logging.getLogger(__name__)

TIME_LIMIT = 60
MOST_WAITING = 12  # A page uploads three files at a time.
HERE = Path(__file__).parent
INHERITED = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "TMPDIR", "TEMP")  # And so no secret.
TOO_HEAVY = "This file takes too much time or memory to read. Attach a smaller part of it."

_places = threading.BoundedSemaphore(min(4, max(2, os.cpu_count() or 1)))
_turns: dict[int, threading.RLock] = defaultdict(threading.RLock)
_waiting = Counter[int]()
_counting = threading.Lock()


class TooManyUploads(Refusal):
    pass


def _turn(owner_id: int) -> threading.RLock:
    """Return the lock under which a member's files are converted.

    A member has one file in memory or in conversion at a time, which leaves room for others.
    """
    with _counting:
        return _turns[owner_id]


@contextmanager
def queued(owner_id: int) -> Iterator[None]:
    """Waits for the member's other uploads, unless too many are waiting already."""
    with _counting:
        if _waiting[owner_id] >= MOST_WAITING:
            raise TooManyUploads("Too many of your files are being read. Attach it again shortly.")
        _waiting[owner_id] += 1
    try:
        with _turn(owner_id):
            yield
    finally:
        with _counting:
            _waiting[owner_id] -= 1


def run(owner_id: int, job: str, name: str, content: bytes) -> Converted:
    environment = {key: os.environ[key] for key in INHERITED if key in os.environ}
    # Run as a top-level package, it starts without `chat.attachments` and so without Django.
    environment["PYTHONPATH"] = os.pathsep.join([str(HERE), *filter(None, sys.path)])
    try:
        with _turn(owner_id), _places:
            output = io.BytesIO(
                subprocess.check_output(
                    [sys.executable, "-P", "-m", "conversion"],
                    input=b"%s\n%s" % (json.dumps([job, name]).encode(), content),
                    stderr=subprocess.DEVNULL,
                    env=environment,
                    timeout=TIME_LIMIT,
                )
            )
    except subprocess.TimeoutExpired:
        raise Refusal(TOO_HEAVY) from None
    except subprocess.CalledProcessError as error:
        logger.warning("Converting a file (%s) ended with status %s.", job, error.returncode)
        raise Refusal(TOO_HEAVY) from None
    fields = json.loads(output.readline())
    if "refusal" in fields:
        raise Refusal(fields["refusal"])
    fields |= {key: output.read(size) for key, size in fields.pop("sizes").items()}
    return Converted(**fields)

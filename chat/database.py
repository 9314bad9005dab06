"""Database work that leaves the event loop, and other people's writes, free to go on."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from time import monotonic, sleep
from typing import ParamSpec, TypeVar

from django.db import Error, connection

P = ParamSpec("P")
T = TypeVar("T")

BATCH_ROWS = 100
BATCH_BYTES = 500_000

# Channels' helper puts every socket on one thread, where one slow call would hold up all others,
# and reconnects for each call. These threads keep their connections.
_spare_threads = ThreadPoolExecutor(max_workers=5, thread_name_prefix="database")
# A pool takes its threads in turn, and SQLite forgets its cache whenever another one has written.
_usual_thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="database")
_usual_thread_is_taken = threading.Lock()


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    def run() -> T:
        if connection.connection is not None and not connection.is_usable():
            connection.close()  # The database was restarted since this thread last used it.
        try:
            return work(*args, **kwargs)
        except Error:
            connection.close()  # It may be dead; the next call opens a new one.
            raise

    context = contextvars.copy_context()
    if _usual_thread_is_taken.acquire(blocking=False):
        result = _usual_thread.submit(context.run, run)
        result.add_done_callback(lambda _: _usual_thread_is_taken.release())
    else:
        result = _spare_threads.submit(context.run, run)
    return await asyncio.wrap_future(result)


def in_batches(sizes: Iterable[tuple[T, int]]) -> Iterator[list[T]]:
    """Split a long job's rows, given with their sizes, into batches of one short transaction each.

    SQLite has one writer at a time, and one that waits only looks now and then whether it may
    go on. So each batch is followed by a rest that is as long as it took.
    """
    batch: list[T] = []
    total = 0
    for row, size in sizes:
        if batch and (len(batch) == BATCH_ROWS or total + size > BATCH_BYTES):
            began = monotonic()
            yield batch
            sleep(monotonic() - began)
            batch, total = [], 0
        batch.append(row)
        total += size
    if batch:
        yield batch

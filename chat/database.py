"""Database work for code that runs on the event loop."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import Error, connection

P = ParamSpec("P")
T = TypeVar("T")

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

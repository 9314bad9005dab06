"""Database work for code that runs on the event loop."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import Error, connection

P = ParamSpec("P")
T = TypeVar("T")

# Channels' helper puts every socket on one thread, where one slow call would hold up all others,
# and reconnects for each call. These threads keep their connections.
_threads = ThreadPoolExecutor(max_workers=6, thread_name_prefix="database")


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    def run() -> T:
        if connection.connection is not None and not connection.is_usable():
            connection.close()  # The database was restarted since this thread last used it.
        try:
            return work(*args, **kwargs)
        except Error:
            connection.close()  # It may be dead; the next call opens a new one.
            raise

    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_threads, contextvars.copy_context().run, run)

"""Daphne, made fit to face people: limits on what a connection can cost, and an orderly end.

Only this package relies on the insides of Daphne, Twisted and Autobahn, which is why pyproject.toml
caps their versions.
"""

import asyncio
import sys
from contextlib import suppress

OPEN_FILES = 65_536

if sys.platform != "win32":
    import resource

    import uvloop

    # Daphne makes its event loop when it is imported.
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())

    # Every page holds a socket, and the usual allowance is 1,024 files or fewer.
    with suppress(OSError, ValueError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILES:
            wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))

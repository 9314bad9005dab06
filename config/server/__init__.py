"""Daphne, made fit to face people: limits on what a connection can cost, and an orderly end."""

import asyncio
import importlib
import sys
from contextlib import suppress

OPEN_FILES = 65_536
# Twisted and Autobahn load these if they can, at a cost of 9 MB. TLS is the proxy's job.
UNUSED_BY_DAPHNE = ("OpenSSL", "cbor2", "click")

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

_hidden = [name for name in UNUSED_BY_DAPHNE if name not in sys.modules]
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
importlib.import_module("daphne.server")
for _name in _hidden:
    del sys.modules[_name]

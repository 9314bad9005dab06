"""Daphne, made fit to face people: limits on what a connection can cost, and an orderly end."""

import asyncio
import sys

# Daphne makes its event loop when it is imported.
if sys.platform != "win32":
    import uvloop

    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())

"""Closes the sockets of ended sessions that no event has told of.

Events are lost while Redis is down, and a change made from the command line sends none.
"""

import asyncio
import logging

from django.db import Error

from chat.accounts.sessions import SignIn, ended
from chat.database import in_thread
from chat.events import Event, hub, user_topic

logger = logging.getLogger(__name__)

INTERVAL = 2

present: dict[object, SignIn] = {}  # By socket.


async def keep_watch() -> None:
    while True:
        await asyncio.sleep(INTERVAL)
        if not present:
            continue
        try:
            for sign_in in await in_thread(ended, set(present.values())):
                hub.deliver(user_topic(sign_in.user_id), Event("signed_out"))
        except Error as error:
            logger.warning("Open sessions could not be checked: %s", type(error).__name__)

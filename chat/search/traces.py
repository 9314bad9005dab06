"""Removing what deleted rows leave behind in SQLite's files.

FTS5 only notes a deletion, and keeps the words until their segments are merged. The write-ahead
log keeps old copies of pages until it is emptied. Freed pages are zeroed as they are freed, by the
connection's `secure_delete`. PostgreSQL clears its own dead rows, by autovacuum.
"""

import time

from django.db import connection

from chat.models import Erasure

INDEXES = ("chat_messageentry_index", "chat_titleentry_index")
PAGES_PER_STEP = 200
PAUSE = 0.03  # Between steps, so that replies get their turn to write.
READERS_WAIT_MS = 100


def remove_traces() -> None:
    erasures = list(Erasure.objects.values_list("pk", flat=True))
    if not erasures:
        return
    if connection.vendor == "sqlite":
        for index in INDEXES:
            _merge(index)
        if not _empty_log():
            return
    Erasure.objects.filter(pk__lte=max(erasures)).delete()


def _merge(index: str) -> None:
    """FTS5's `optimize` in short steps. A negative count starts it; a positive one carries on."""
    sqlite, pages = connection.connection, -PAGES_PER_STEP
    while True:
        before = sqlite.total_changes
        with connection.cursor() as cursor:
            cursor.execute(f"INSERT INTO {index} ({index}, rank) VALUES ('merge', %s)", [pages])
        if sqlite.total_changes - before < 2:
            return
        pages = PAGES_PER_STEP
        time.sleep(PAUSE)


def _empty_log() -> bool:
    """Writers wait while this waits for readers, so it gives up soon and is tried again later."""
    with connection.cursor() as cursor:
        (usual_wait,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {READERS_WAIT_MS}")
        try:
            was_busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_wait}")
    return not was_busy

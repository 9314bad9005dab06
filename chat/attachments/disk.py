"""Notices a full disk, and keeps people's files from being what fills it."""

import errno
import shutil
from pathlib import Path

from django.conf import settings

from chat.refusal import Refusal

RESERVE = 200 * 1024 * 1024  # Left for the database, which needs room even to delete.
DISK_FULL = "The server’s disk is full, so this could not be done. Tell an administrator."


class NoRoom(Refusal):
    """The disk or a member's quota is full. That is no fault of the file."""


def is_full(error: BaseException) -> bool:
    """Whether this is how the system, SQLite or PostgreSQL says that the disk is full."""
    cause = error.__cause__
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == "53100"
    )


def has_room(folder: Path | str, size: int) -> bool:
    total, _, free = shutil.disk_usage(folder)
    return free - size >= min(RESERVE, total // 20)


def check_room(size: int) -> None:
    if settings.DATA_DIR.is_dir() and not has_room(settings.DATA_DIR, size):
        raise NoRoom(DISK_FULL)

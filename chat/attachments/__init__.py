"""People's files: checked by content, converted once, and kept under their hash."""

from chat.attachments.storage import exists, opener, read, read_preview
from chat.attachments.sweep import release, remove_all_of, sweep
from chat.attachments.uploads import UPLOAD_LIMIT, check_size, store, store_generated

__all__ = [
    "UPLOAD_LIMIT",
    "check_size",
    "exists",
    "opener",
    "read",
    "read_preview",
    "release",
    "remove_all_of",
    "store",
    "store_generated",
    "sweep",
]

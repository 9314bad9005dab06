"""A whole site in one ZIP file that either database can read. docs/operations.md has the format."""

from chat.backup.reading import restore
from chat.backup.writing import back_up

__all__ = ["back_up", "restore"]

"""The Messages API without Django. Everything here is pure, except `providers`."""

from chat.claude.blocks import strip_thinking_blocks

__all__ = ["strip_thinking_blocks"]

"""Rough sizes, for the meter and for estimates. Nothing that must be exact rests on them."""

from collections.abc import Iterable
from typing import Any

from chat.claude.blocks import ATTACHMENT, Block
from chat.claude.history import History
from chat.claude.tools import is_deferred

BYTES_PER_TOKEN = 3.3
IMAGE_TOKENS = 2500
PDF_PAGE_TOKENS = 3000


def text_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return round(size / BYTES_PER_TOKEN)


def block_tokens(blocks: Iterable[Block]) -> int:
    return sum(_file_tokens(b) if b.get("type") == ATTACHMENT else _tokens(b) for b in blocks)


def history_tokens(history: History) -> int:
    content = sum(block_tokens(entry.content) for entry in history.entries)
    loaded = (definition for definition in history.active_tools if not is_deferred(definition))
    return text_tokens(history.system) + block_tokens(loaded) + content


def sent_bytes(file: Block) -> int:
    return int(file["size"] if file["kind"] == "text" else file["size"] * 4 / 3)


def context_tokens(usage: dict[str, Any]) -> int:
    names = ("input", "cache_creation_input", "cache_read_input", "output")
    return sum(n for name in names if isinstance(n := usage.get(f"{name}_tokens"), int) and n > 0)


def _file_tokens(file: Block) -> int:
    if file["kind"] == "text":
        return round(int(file["size"]) / BYTES_PER_TOKEN)
    return IMAGE_TOKENS if file["kind"] == "image" else PDF_PAGE_TOKENS * int(file.get("pages", 1))


def _tokens(value: Any) -> int:
    if isinstance(value, str):
        return text_tokens(value)
    if isinstance(value, dict):
        if value.get("type") == "image":  # In a tool's result.
            return IMAGE_TOKENS
        return sum(map(_tokens, value.values()))
    return sum(map(_tokens, value)) if isinstance(value, list) else 0

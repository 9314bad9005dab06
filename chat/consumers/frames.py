"""Reading what a page sends, which is as untrusted as any request."""

import json
from typing import Any, TypeVar
from uuid import UUID

from chat.refusal import Refusal

T = TypeVar("T")
LARGEST_NUMBER = 2**53


class Frame:
    def __init__(self, text: str | None) -> None:
        try:
            fields = json.loads(text or "")
        except (ValueError, RecursionError):
            fields = None
        self._fields: dict[str, Any] = fields if isinstance(fields, dict) else {}
        # The page's own number for the frame, which our answer repeats.
        self.id = self._fields["id"] if type(self._fields.get("id")) is int else None

    def optional(self, name: str, kind: type[T]) -> T | None:
        value = self._fields.get(name)
        return None if value is None else _as(kind, value, name)

    def get(self, name: str, kind: type[T]) -> T:
        return _as(kind, self._fields.get(name), name)

    def many(self, name: str, kind: type[T]) -> list[T] | None:
        values = self.optional(name, list)
        return None if values is None else [_as(kind, value, name) for value in values]

    def stamps(self) -> dict[int, str]:
        pairs = self.many("stamps", list) or []
        if any(len(pair) != 2 for pair in pairs):
            raise _malformed("stamps")
        return {_as(int, pk, "stamps"): _as(str, stamp, "stamps") for pk, stamp in pairs}


def _as(kind: type[T], value: Any, name: str) -> T:
    if isinstance(value, str) and kind is not str and (kind is UUID or issubclass(kind, str)):
        try:
            value = kind(value)  # type: ignore[call-arg]
        except ValueError:
            raise _malformed(name) from None
    is_in_range = not isinstance(value, int) or 0 <= value < LARGEST_NUMBER
    if type(value) is not kind or not is_in_range:
        raise _malformed(name)
    return value


def _malformed(name: str) -> Refusal:
    return Refusal(f"The server could not read that request: “{name}” is missing or malformed.")

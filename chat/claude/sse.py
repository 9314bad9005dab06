"""Server-sent events, from bytes that may be cut anywhere.

The SDK's reader takes a stream that merely ends for a finished reply, and splits lines at U+2028.
"""

import json
from typing import Any

from chat.claude.errors import ApiError

Event = dict[str, Any]

LONGEST_LINE = 64_000_000  # Bytes. A fetched PDF arrives as one event.
UNREADABLE = "The stream held an event that cannot be read."
decode_json = json.JSONDecoder().raw_decode


class EventReader:
    """Reads one response. A failure is kept in `error`, so the events before it are not lost."""

    def __init__(self) -> None:
        self.error: ApiError | None = None
        self.has_ended = False
        self._has_started = False
        self._is_error_event = False
        self._rest = bytearray()
        self._stray = bytearray()  # What came in place of a stream.

    def feed(self, data: bytes) -> list[Event]:
        """Return the events that these bytes complete."""
        *lines, rest = data.split(b"\n")
        if lines and self._rest:
            lines[0] = b"".join((self._rest, lines[0]))
            self._rest.clear()
        self._rest += rest
        events = []
        try:
            for line in lines:
                if line.startswith(b"data:"):
                    if (event := self._read(line[5:].strip())) is not None:
                        events.append(event)
                elif line.rstrip() in (b"event: error", b"event:error"):
                    self._is_error_event = True
                elif not self._has_started:
                    self._stray += line
            if len(self._rest) + len(self._stray) > LONGEST_LINE:
                raise ApiError.unreachable(UNREADABLE)
        except ApiError as error:
            self.error = error
        return events

    def close(self) -> list[Event]:
        """Return the last events. Without `message_stop`, even a clean close is a failure."""
        is_line_whole = self._rest.rstrip().endswith(b"}") or not self._has_started
        events = self.feed(b"\n") if is_line_whole else []
        if self.has_ended or self.error:
            return events
        if not self._stray or self._stray.startswith((b":", b"event:")):
            self.error = ApiError.unreachable("The stream ended before the reply was complete.")
        elif whole := _as_events(bytes(self._stray)):
            self.has_ended = True
            return whole
        else:
            self.error = ApiError(200, self._stray.decode(errors="replace"))
        return events

    def _read(self, data: bytes) -> Event | None:
        if not data or self.has_ended:  # Proxies send empty lines, and `[DONE]` at the end.
            return None
        if self._is_error_event:  # A gateway may put anything in it, JSON or not.
            raise ApiError(200, data.decode(errors="replace"))
        try:
            event: Event = decode_json(data.decode())[0]
            kind = event.get("type", "error")
        except (ValueError, AttributeError, RecursionError) as error:
            raise ApiError.unreachable(UNREADABLE) from error
        if kind == "error" and "error" in event:
            raise ApiError(200, data.decode())
        self._has_started |= kind == "message_start"
        self.has_ended = kind == "message_stop"
        return event


def _as_events(body: bytes) -> list[Event]:
    """Turn one whole message into events. Some gateways answer a request for a stream with one."""
    try:
        message = json.loads(body)
        return [
            {"type": "message_start", "message": message | {"content": []}},
            *(
                {"type": "content_block_start", "index": index, "content_block": block}
                for index, block in enumerate(message["content"])
            ),
            {"type": "message_delta", "delta": message | {"content": []}},
            {"type": "message_stop"},
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []

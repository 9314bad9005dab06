"""Server-sent events in, content blocks out, with nothing added, dropped or reordered.

The SDK's own accumulator would cost three times as much, and treats a stream that merely ends as
a finished reply.
"""

import json
from collections import defaultdict
from typing import Any

from chat.claude.blocks import Block
from chat.claude.errors import ApiError

STRAY_BYTES_KEPT = 10_000_000
GROWING_FIELDS = {"text_delta": "text", "thinking_delta": "thinking"}
decode_json = json.JSONDecoder().raw_decode


class Assembly:
    """One reply as it arrives. A paused turn spans several responses, which join up here."""

    def __init__(self) -> None:
        self.open_blocks: set[int] = set()
        self.container = ""
        self._journal: list[bytes] = []
        self._blocks: list[Block] = []
        # Text by block and field: what is not yet in the blocks, and what is not in the journal.
        self._growth: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._unjournalled: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._tool_input: dict[int, list[str]] = {}
        self.ended = True
        self.expect_response()

    def expect_response(self) -> None:
        """Get ready for the next response, which replaces one that broke off with nothing in it."""
        self._rest: list[bytes] = []
        self._stray = bytearray()
        self._is_error = False
        self._reset_response()

    def _reset_response(self) -> None:
        self._journal_growth()
        if not self.ended:
            del self.blocks[self.first_block :]
            self.open_blocks.clear()
        self.started = False
        self.ended = False
        self.model = ""
        self.stop_reason = ""
        self.stop_details: dict[str, Any] = {}
        self.opening_usage: dict[str, Any] = {}
        self.usage: dict[str, Any] = {}
        self.transformations: list[dict[str, Any]] = []
        self.first_block: int = len(self._blocks)

    @property
    def blocks(self) -> list[Block]:
        self._join_growth()
        return self._blocks

    def _join_growth(self) -> None:
        """On demand, which keeps a long reply from being copied for every delta."""
        for (index, name), pieces in self._growth.items():
            block, text = self._blocks[index], "".join(pieces)
            block[name] = (block.get(name) or "") + text
            self._unjournalled[index, name].append(text)
        self._growth.clear()

    @property
    def journal(self) -> list[bytes]:
        """Event lines not yet checkpointed. Feeding them to a new assembly rebuilds this one."""
        self._journal_growth()
        return self._journal

    def _journal_growth(self) -> None:
        """A run of deltas is kept as one, in a quarter of the bytes."""
        self._join_growth()
        for (index, name), pieces in self._unjournalled.items():
            delta = {"type": f"{name}_delta", name: "".join(pieces)}
            place = {"type": "content_block_delta", "index": index - self.first_block}
            self._journal.append(f"data: {json.dumps(place | {'delta': delta})}".encode())
        self._unjournalled.clear()

    @property
    def response_has_content(self) -> bool:
        return any(
            block.get("type") not in GROWING_FIELDS.values() or block.get(block["type"])
            for block in self.blocks[self.first_block :]
        )

    def take(self, chunk: bytes) -> None:
        """What a read gave, where nothing means the end of the body."""
        if chunk:
            self.feed(chunk)
        else:
            self.close()

    def feed(self, chunk: bytes) -> None:
        """Take the next bytes of the response. Raises `ApiError` for an error event."""
        *lines, rest = chunk.split(b"\n")
        if lines and self._rest:
            lines[0] = b"".join([*self._rest, lines[0]])
            self._rest.clear()
        if rest:
            self._rest.append(rest)
        for line in lines:
            if line.startswith(b"data:"):
                self._read(line)
            elif not line or line == b"event: content_block_delta":
                continue
            elif line.rstrip() in (b"event: error", b"event:error"):
                self._is_error = True
            elif not self.started and len(self._stray) < STRAY_BYTES_KEPT:
                self._stray += line

    def close(self) -> None:
        """The body is over. Without `message_stop` it has failed, however cleanly it closed."""
        if self.ended:
            return
        if b"".join(self._rest).rstrip().endswith(b"}") or not self.started:
            self.feed(b"\n")
        if self.ended:
            return
        if self._stray and not self._stray.startswith((b":", b"event:")):
            if events := _as_events(bytes(self._stray)):
                self.feed(events)
                return
            raise ApiError(200, self._stray.decode(errors="replace"))
        raise ApiError.unreachable("The stream ended before the reply was complete.")

    def _read(self, line: bytes) -> None:
        data = line[5:].strip()
        if not data or (self.ended and data == b"[DONE]"):  # Both come from proxies.
            return
        if self._is_error:  # A gateway may put anything in the event, JSON or not.
            raise ApiError(200, data.decode(errors="replace"))
        try:
            event, _ = decode_json(data.decode())
            is_delta = event.get("type") == "content_block_delta"
            if is_delta and (name := GROWING_FIELDS.get(event["delta"]["type"])):
                self._grow(self.first_block + event["index"], name, event["delta"][name])
                return
            if "error" in event and event.get("type", "error") == "error":
                raise ApiError(200, data.decode())
            self._journal_growth()
            self._apply(event)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ApiError.unreachable("The stream held an event that cannot be read.") from error
        self._journal.append(line)

    def _apply(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._change(self.first_block + event["index"], event["delta"])
            case "content_block_start":
                if self.first_block + event["index"] != len(self._blocks):
                    raise IndexError("blocks must start in order")
                self._blocks.append(dict(event["content_block"]))
                self.open_blocks.add(len(self._blocks) - 1)
            case "content_block_stop":
                self._close_block(self.first_block + event["index"])
            case "message_start":
                self._start(event["message"])
            case "message_delta":
                self._update(event)
            case "message_stop":
                for index in sorted(self.open_blocks):
                    self._close_block(index)
                self.ended = True

    def _grow(self, index: int, name: str, text: str | None) -> None:
        text = text or ""
        # Checked now: joining them later must not fail.
        if type(text) is not str or type(self._blocks[index].get(name) or "") is not str:
            raise TypeError("only text can grow")
        self._growth[index, name].append(text)

    def _change(self, index: int, delta: dict[str, Any]) -> None:
        block = self._blocks[index]
        kind = delta["type"]
        if kind == "signature_delta":
            block["signature"] = delta["signature"]
        elif kind == "citations_delta":
            block["citations"] = [*(block.get("citations") or []), delta["citation"]]
        elif kind == "input_json_delta":
            self._tool_input.setdefault(index, []).append(delta["partial_json"])
        elif kind == "compaction_delta":
            block.update({name: value for name, value in delta.items() if name != "type"})

    def _close_block(self, index: int) -> None:
        self.open_blocks.discard(index)
        if arguments := "".join(self._tool_input.pop(index, [])):
            try:
                self._blocks[index]["input"] = json.loads(arguments)
            except ValueError:
                # `max_tokens` cut the call short. It has no result, so it is never sent back.
                self._blocks[index].setdefault("input", {})

    def _start(self, message: dict[str, Any]) -> None:
        self._reset_response()
        self.started = True
        self.model = str(message.get("model") or "")
        self.opening_usage = dict(message.get("usage") or {})
        self.usage = dict(self.opening_usage)
        self.transformations = message.get("input_transformations") or []
        self._keep_container(message)

    def _update(self, event: dict[str, Any]) -> None:
        delta = event.get("delta") or {}
        self.stop_reason = str(delta.get("stop_reason") or self.stop_reason)
        if isinstance(details := delta.get("stop_details"), dict):
            self.stop_details = details
        # These counts are cumulative: they replace the opening ones and never add to them.
        usage = event.get("usage") or {}
        self.usage.update({name: value for name, value in usage.items() if value is not None})
        for holder in (event, delta):
            self.transformations = holder.get("input_transformations") or self.transformations
        for iteration in usage.get("iterations") or []:
            if iteration.get("type") == "fallback_message":
                self.model = iteration.get("model") or self.model
        self._keep_container(delta)

    def _keep_container(self, holder: dict[str, Any]) -> None:
        self.container = str((holder.get("container") or {}).get("id") or self.container)


def _as_events(body: bytes) -> bytes:
    """Some gateways answer a request for a stream with one whole message."""
    try:
        message = json.loads(body)
        events = [
            {"type": "message_start", "message": message | {"content": []}},
            *(
                {"type": "content_block_start", "index": index, "content_block": block}
                for index, block in enumerate(message["content"])
            ),
            {"type": "message_delta", "delta": message | {"content": []}},
            {"type": "message_stop"},
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        return b""
    return "".join(f"data: {json.dumps(event)}\n" for event in events).encode()

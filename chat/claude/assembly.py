"""Events in, content blocks out, with nothing added, dropped or reordered.

The SDK's own accumulator would cost three times as much, and changes fields that are signed.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from chat.claude.blocks import Block
from chat.claude.errors import ApiError
from chat.claude.rounds import is_result
from chat.claude.sse import UNREADABLE, Event

GROWING_FIELDS = {"text_delta": "text", "thinking_delta": "thinking"}
DEEPEST_NESTING = 100  # Far deeper values could be read, but not stored or sent back.


class Assembly:
    """One response as it arrives."""

    def __init__(self) -> None:
        self.started = False
        self.ended = False
        self.model = ""
        self.container = ""
        self.skills: object = None  # Those that the container has loaded.
        self.stop_reason = ""
        self.stop_details: dict[str, Any] = {}
        self.opening_usage: dict[str, Any] = {}
        self.usage: dict[str, Any] = {}
        self.transformations: list[dict[str, Any]] = []
        self.open_blocks: set[int] = set()
        self.broken_inputs: set[int] = set()  # Calls whose input is not a whole JSON object.
        self._blocks: list[Block] = []
        # Text that is not in the blocks yet, by block and field.
        self._growth: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        # The JSON of each call whose input is not whole, in the pieces in which it came.
        self.unfinished_inputs: defaultdict[int, list[str]] = defaultdict(list)

    @property
    def blocks(self) -> list[Block]:
        # Text is joined on demand, which keeps a long reply from being copied for every delta.
        for (index, name), pieces in self._growth.items():
            block = self._blocks[index]
            block[name] = (block.get(name) or "") + "".join(pieces)
        self._growth.clear()
        return self._blocks

    @property
    def has_content(self) -> bool:
        """Whether anything has arrived that asking again would lose."""
        return any(
            block.get(kind) if kind in ("text", "thinking") else kind != "mcp_tool_listing"
            for block in self.blocks
            for kind in [block.get("type")]
        )

    def take(self, events: Iterable[Event]) -> None:
        """Apply events in order. Raises `ApiError` at one that does not fit."""
        try:
            for event in events:
                self._apply(event)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ApiError.unreachable(UNREADABLE) from error

    def _apply(self, event: Event) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._change(event["index"], event["delta"])
            case "content_block_start":
                block = _shallow(dict(event["content_block"]))
                if event["index"] != len(self._blocks) or type(block["type"]) is not str:
                    raise ValueError("blocks must have a type, and start in order")
                if is_result(block):  # It would pass for the result of one of our tools.
                    raise ValueError("only a client gives these")
                self.open_blocks.add(len(self._blocks))
                self._blocks.append(block)
            case "content_block_stop":
                self._close_block(event["index"])
            case "message_start":
                self._start(event["message"])
            case "message_delta":
                self._update(event)
            case "message_stop":
                for index in sorted(self.open_blocks):
                    self._close_block(index)
                self.ended = True

    def _change(self, index: int, delta: dict[str, Any]) -> None:
        block, kind = self._blocks[index], delta["type"]
        if name := GROWING_FIELDS.get(kind):
            _text(block.get(name))  # Checked now, because joining them later must not fail.
            text = _text(delta[name])
            self._growth[index, name].append(text)
        elif kind == "signature_delta":
            block["signature"] = _text(delta["signature"])
        elif kind == "citations_delta":
            block["citations"] = [*(block.get("citations") or []), _shallow(delta["citation"])]
        elif kind == "input_json_delta":
            self.unfinished_inputs[index].append(_text(delta["partial_json"]))
        elif kind == "compaction_delta":
            block.update({name: value for name, value in _shallow(delta).items() if name != "type"})

    def _close_block(self, index: int) -> None:
        self.open_blocks.discard(index)
        if arguments := "".join(self.unfinished_inputs.pop(index, [])):
            try:
                self._blocks[index]["input"] = {**_shallow(json.loads(arguments))}
            except (ValueError, TypeError, RecursionError):
                self._blocks[index].setdefault("input", {})
                self.broken_inputs.add(index)
                self.unfinished_inputs[index] = [arguments]

    def _start(self, message: dict[str, Any]) -> None:
        self.started = True
        self.model = str(message.get("model") or "")
        self.opening_usage = dict(message.get("usage") or {})
        self.usage = dict(self.opening_usage)
        self._keep_extras(message)

    def _update(self, event: Event) -> None:
        delta = event.get("delta") or {}
        self.stop_reason = str(delta.get("stop_reason") or self.stop_reason)
        if isinstance(details := delta.get("stop_details"), dict):
            self.stop_details = details
        # These counts are cumulative: they replace the opening ones and never add to them.
        usage = event.get("usage") or {}
        self.usage.update({name: value for name, value in usage.items() if value is not None})
        for iteration in usage.get("iterations") or []:
            if iteration.get("type") == "fallback_message":
                self.model = str(iteration.get("model") or self.model)
        self._keep_extras(event)
        self._keep_extras(delta)

    def _keep_extras(self, holder: dict[str, Any]) -> None:
        self.container = str((holder.get("container") or {}).get("id") or self.container)
        self.skills = (holder.get("container") or {}).get("skills") or self.skills
        if changes := holder.get("input_transformations"):
            self.transformations = [dict(change) for change in changes]


def _text(value: object) -> str:
    if not isinstance(value, str | None):
        raise TypeError("not text")
    return value or ""


def _shallow(value: Any, depth: int = 0) -> Any:
    """Return the value, or raise `ValueError` if it is nested too deeply."""
    if depth > DEEPEST_NESTING:
        raise ValueError("nested too deeply")
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _shallow(inner, depth + 1)
    return value

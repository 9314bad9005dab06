"""The shapes of a request: which fields exist, which are required, and which need a beta."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, NoReturn

from .wire import THINKING, ApiError, Json, blocks_of

# Field names to types. A name that ends in "?" may be absent or null.
Shape = Mapping[str, type | tuple[type, ...]]

BINDING_BETA = "thinking-binding-controls-2026-08-01"
INLINE_TOOLS_BETA = "inline-tools-2026-09-15"
MCP_LISTING_BETAS = ("mcp-client-2026-09-15", "mcp-client-2026-11-21")
# The SDK and the documentation have the first name. Claude Code sends the second.
_TURN_EFFORT_BETAS = ("mid-conversation-output-config-2026-07-01", "per-turn-control-2026-07-01")

_BETA_FIELDS = {
    "block_binding": (BINDING_BETA,),
    "clear_at": ("mid-conversation-system-clear-at-2026-08-21",),
    "context_management": ("context-management-2025-06-27", "compact-2026-01-12"),
    "fallbacks": ("server-side-fallback-2026-07-01", "server-side-fallback-2026-06-01"),
    "mcp_servers": ("mcp-client-2025-11-20", *MCP_LISTING_BETAS),
    "resumption": ("resumption-2026-10-08",),
}
_BETA_BLOCKS = {
    "fallback": _BETA_FIELDS["fallbacks"],
    "mcp_tool_use": _BETA_FIELDS["mcp_servers"],
    "mcp_tool_result": _BETA_FIELDS["mcp_servers"],
}
_BETA_DISPLAYS = {
    "updates": "thinking-display-updates-2026-08-18",
    "titles": "thinking-display-titles-2026-12-01",
}
_COUNTING: Shape = {
    "model": str,
    "messages": list,
    "system?": (str, list),
    "thinking?": dict,
    "tools?": list,
    "tool_choice?": dict,
    "output_config?": dict,
    "cache_control?": dict,
    "context_management?": dict,
    "mcp_servers?": list,
    "resumption?": dict,
    "speed?": str,
}
_CREATING: Shape = {
    **_COUNTING,
    "max_tokens": int,
    "stream?": bool,
    "container?": (str, dict),
    "diagnostics?": dict,
    "fallbacks?": (str, list),
    "inference_geo?": str,
    "metadata?": dict,
    "service_tier?": str,
    "stop_sequences?": list,
}
_THINKING_ON: Shape = {"display?": str, "block_binding?": dict}
_THINKING: dict[str, Shape] = {
    "adaptive": _THINKING_ON,
    "enabled": {**_THINKING_ON, "budget_tokens": int},
    "disabled": {},
    "between_tools": {},
}
_CALL: Shape = {"id": str, "name": str, "input": dict}
_RESULT: Shape = {"tool_use_id": str, "content": dict}
_OUTCOME: Shape = {"tool_use_id": str, "content?": (str, list), "is_error?": bool}
_BLOCKS: dict[str, Shape] = {
    "text": {"text": str, "citations?": list},
    "image": {"source": dict, "transformations?": dict},
    "document": {"source": dict, "title?": str, "context?": str, "citations?": dict},
    "search_result": {"source": str, "title": str, "content": list, "citations?": dict},
    "thinking": {"thinking": str, "signature": str},
    "redacted_thinking": {"data": str},
    "tool_use": {**_CALL, "caller?": dict, "toolset_name?": str},
    "tool_result": {**_OUTCOME, "status?": str, "toolset_name?": str},
    "server_tool_use": {**_CALL, "caller?": dict},
    "web_search_tool_result": {**_RESULT, "content": (list, dict), "caller?": dict},
    "web_fetch_tool_result": {**_RESULT, "caller?": dict},
    "code_execution_tool_result": _RESULT,
    "bash_code_execution_tool_result": _RESULT,
    "text_editor_code_execution_tool_result": _RESULT,
    "mcp_tool_use": {**_CALL, "server_name": str},
    "mcp_tool_result": _OUTCOME,
    "mcp_tool_listing": {"mcp_server_name": str, "tools": list},
    "container_upload": {"file_id": str},
    "compaction": {
        "content?": str,
        "encrypted_content?": str,
        "signature?": str,
        "tool_changes?": list,
    },
    "fallback": {"from": dict, "to": dict, "trigger?": dict},
    "tool_addition": {"tool": dict},
    "tool_removal": {"tool": dict},
}
_UNCACHEABLE = (*THINKING, "mcp_tool_listing", "fallback")
_INLINE: Shape = {"media_type": str, "data": str}
_IMAGE_SOURCES: dict[str, Shape] = {
    "base64": _INLINE,
    "url": {"url": str},
    "file": {"file_id": str},
}
_SOURCES: dict[str, dict[str, Shape]] = {
    "image": _IMAGE_SOURCES,
    "document": {**_IMAGE_SOURCES, "text": _INLINE, "content": {"content": (str, list)}},
}
_CITED: Shape = {"cited_text": str, "document_index": int, "document_title?": str}
_BLOCK_RANGE: Shape = {"start_block_index": int, "end_block_index": int}
_CITATIONS: dict[str, Shape] = {
    "char_location": {**_CITED, "start_char_index": int, "end_char_index": int},
    "page_location": {**_CITED, "start_page_number": int, "end_page_number": int},
    "content_block_location": {**_CITED, **_BLOCK_RANGE},
    "search_result_location": {
        **_BLOCK_RANGE,
        "cited_text": str,
        "search_result_index": int,
        "source": str,
        "title?": str,
    },
    "web_search_result_location": {
        "cited_text": str,
        "url": str,
        "title?": str,
        "encrypted_index": str,
    },
}
_SEARCH_RESULT: Shape = {
    "type": str,
    "url": str,
    "title": str,
    "encrypted_content": str,
    "page_age?": str,
}
_TYPE_NAMES = {str: "string", int: "integer", bool: "boolean", list: "list", dict: "dictionary"}
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def parse(raw: bytes) -> Json:
    try:
        text = raw.decode()
        body = json.loads(text, parse_constant=_refuse_constant)
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(body, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise ApiError(
            "The request body is not valid JSON: no low surrogate in string: "
            f"line 1 column {error.start + 1} (char {error.start})"
        ) from None
    except (ValueError, RecursionError) as error:
        raise ApiError(f"The request body is not valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise ApiError("The request body must be a JSON object")
    return body


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def check_fields(
    path: str, value: Any, shape: Shape, betas: Collection[str] = (), *, others: bool = False
) -> None:
    """Hold a value to a shape. With `others`, fields that the shape lacks are let by."""
    if not isinstance(value, dict):
        raise ApiError(f"{path}: Input should be a valid dictionary")
    at = f"{path}." if path else ""
    for key, types in shape.items():
        name = key.removesuffix("?")
        if name != key and value.get(name) is None:
            continue
        if name not in value:
            raise ApiError(f"{at}{name}: Field required")
        if not isinstance(value[name], types):
            wanted = types[-1] if isinstance(types, tuple) else types
            raise ApiError(f"{at}{name}: Input should be a valid {_TYPE_NAMES[wanted]}")
    for name in () if others else value:
        needed = _BETA_FIELDS.get(name)
        known = name in shape or f"{name}?" in shape
        if not known or (needed and not any(beta in betas for beta in needed)):
            raise ApiError(f"{at}{name}: Extra inputs are not permitted")


def check_choice(path: str, value: Any, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise ApiError(f"{path}: Input should be {' or '.join(map(repr, choices))}")


def check_variant(
    path: str, value: Any, variants: Mapping[str, Shape], betas: Collection[str] = ()
) -> None:
    """Hold a value to the shape that its `type` selects."""
    check_fields(path, value, {"type": str}, others=True)
    check_choice(f"{path}.type", value["type"], variants)
    check_fields(f"{path}.{value['type']}", value, {"type": str, **variants[value["type"]]}, betas)


def check_schema(body: Json, betas: Collection[str], *, counting: bool) -> None:
    check_fields("", body, _COUNTING if counting else _CREATING, betas)
    _check_cache_mark("cache_control", body)
    check_choice("speed", body.get("speed"), ("standard", "fast"))
    if (thinking := body.get("thinking")) is not None:
        _check_thinking(thinking, betas)
    if (output := body.get("output_config")) is not None:
        check_fields("output_config", output, {"effort?": str, "format?": dict})
    if isinstance(body.get("container"), dict):
        check_fields("container", body["container"], {"id?": str, "skills?": list})
    if (management := body.get("context_management")) is not None:
        check_fields("context_management", management, {"edits?": list})
        for index, edit in enumerate(management.get("edits") or ()):
            check_fields(f"context_management.edits.{index}", edit, {"type": str}, others=True)
    for index, block in enumerate(blocks_of(body.get("system"))):
        _check_block(f"system.{index}", block)
        check_choice(f"system.{index}.type", block["type"], ("text",))
    if not body["messages"]:
        raise ApiError("messages: at least one message is required")
    if len(body["messages"]) > 100_000:
        raise ApiError("messages: List should have at most 100000 items")
    for index, message in enumerate(body["messages"]):
        _check_message(f"messages.{index}", message, betas)


def _check_thinking(thinking: Json, betas: Collection[str]) -> None:
    check_variant("thinking", thinking, _THINKING, betas)
    path = f"thinking.{thinking['type']}"
    unlocked = [display for display, beta in _BETA_DISPLAYS.items() if beta in betas]
    check_choice(f"{path}.display", thinking.get("display"), ("summarized", "omitted", *unlocked))
    binding = thinking.get("block_binding") or {}
    check_fields(f"{path}.block_binding", binding, {"prefix_mismatch_behavior?": str})
    check_choice(
        f"{path}.block_binding.prefix_mismatch_behavior",
        binding.get("prefix_mismatch_behavior"),
        ("error", "drop_block"),
    )


def _check_message(path: str, message: Any, betas: Collection[str]) -> None:
    shape: Shape = {"role": str, "content": (str, list)}
    if isinstance(message, dict) and message.get("role") == "system":
        shape = {"role": str, "content?": (str, list), "clear_at?": str}
        if any(beta in betas for beta in _TURN_EFFORT_BETAS):
            shape = {**shape, "output_config?": dict}
    check_fields(path, message, shape, betas)
    check_choice(f"{path}.role", message["role"], ("user", "assistant", "system"))
    check_choice(f"{path}.clear_at", message.get("clear_at"), ("next_user_message", "never"))
    if message.get("output_config"):
        check_fields(f"{path}.output_config", message["output_config"], {"effort?": str})
    for index, block in enumerate(blocks_of(message.get("content"))):
        _check_block(f"{path}.content.{index}", block)
        needed = _BETA_BLOCKS.get(block["type"])
        if needed and not any(beta in betas for beta in needed):
            raise ApiError(
                f"{path}.content.{index}: Input tag '{block['type']}' found using 'type' does not "
                "match any of the expected tags"
            )


def _check_block(path: str, block: Any) -> None:
    check_fields(path, block, {"type": str}, others=True)
    kind = block["type"]
    if kind not in _BLOCKS:
        return
    path = f"{path}.{kind}"
    cacheable: Shape = {} if kind in _UNCACHEABLE else {"cache_control?": dict}
    check_fields(path, block, {"type": str, **_BLOCKS[kind], **cacheable})
    _check_cache_mark(f"{path}.cache_control", block)
    if kind in ("tool_use", "server_tool_use"):
        _check_call(path, block)
    elif kind == "tool_result" and block.get("is_error") and not block.get("content"):
        raise ApiError(f"{path}: content cannot be empty if `is_error` is true")
    if kind in _SOURCES:
        check_variant(f"{path}.source", block["source"], _SOURCES[kind])
        _check_nested(f"{path}.source.content", block["source"].get("content"))
    elif kind == "text":
        for index, citation in enumerate(block.get("citations") or ()):
            check_variant(f"{path}.citations.{index}", citation, _CITATIONS)
            title = "document_title" if "document_index" in citation else "title"
            if title not in citation:
                raise ApiError(
                    f"{path}.citations.{index}.{citation['type']}.{title}: Field required"
                )
    elif kind == "web_search_tool_result" and isinstance(block["content"], list):
        for index, result in enumerate(block["content"]):
            check_fields(f"{path}.content.{index}", result, _SEARCH_RESULT)
    elif kind in ("tool_result", "search_result"):
        _check_nested(f"{path}.content", block.get("content"))


def _check_call(path: str, call: Json) -> None:
    pattern = "^[a-zA-Z0-9_-]+$" if call["type"] == "tool_use" else "^srvtoolu_[a-zA-Z0-9_]+$"
    if not re.fullmatch(pattern, call["id"]):
        raise ApiError(f"{path}.id: String should match pattern '{pattern}'")
    if not 1 <= len(call["name"]) <= 200:
        bound = "at most 200 characters" if call["name"] else "at least 1 character"
        raise ApiError(f"{path}.name: String should have {bound}")


def _check_nested(path: str, content: str | list[Json] | None) -> None:
    for index, block in enumerate(blocks_of(content)):
        _check_block(f"{path}.{index}", block)


def _check_cache_mark(path: str, holder: Json) -> None:
    if (mark := holder.get("cache_control")) is not None:
        check_variant(path, mark, {"ephemeral": {"ttl?": str}})
        check_choice(f"{path}.ephemeral.ttl", mark.get("ttl"), ("5m", "1h"))

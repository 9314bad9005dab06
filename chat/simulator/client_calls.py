"""Calls to the client's own tools, one a round, for each that the prompt names."""

import json
import re
from contextlib import suppress
from typing import Any

from .demos import mentions
from .request import MergedMessage, ParsedRequest
from .tools import Tools
from .wire import Json, blocks_of, new_id, text_block, thinking_block

_MOST_CALLS = 10
_LONGEST_QUOTE = 600
_BY_TYPE: dict[str, Any] = {"integer": 1, "number": 1, "boolean": True, "null": None, "array": []}
_BY_NAME = {
    "timezone": "UTC",
    "time": "12:00",
    "path": ".",
    "url": "https://example.com/",
    "id": "demo",
}


def next_step(
    request: ParsedRequest, tools: Tools, asked: MergedMessage, prompt: str
) -> list[Json]:
    """Return the next call, or an answer once there are results, or nothing if no tool is meant."""
    since = [item.block for turn in request.turns[asked.index + 1 :] for item in turn.blocks]
    called = [block["name"] for block in since if block["type"] == "tool_use"]
    inputs = [block["input"] for block in since if block["type"] == "tool_use"]
    results = [block for block in since if block["type"] == "tool_result"]
    is_paused = (request.body.get("tool_choice") or {}).get("type") == "none"
    for tool, given in [] if is_paused else _wishes(tools, prompt[:5000]):
        if tool["name"] in called:
            called.remove(tool["name"])
        elif tool["name"] in tools.offered:
            return _call(tool, given, prompt)
        elif (finder := _finder(tools, tool)) and {"query": _own_name(tool)} not in inputs:
            return _call(finder, {"query": _own_name(tool)}, prompt)
    return _report(results[-1]) if results else []


def _own_name(tool: Json) -> str:
    return str(tool["name"].partition("__")[2] or tool["name"])


def _wishes(tools: Tools, prompt: str) -> list[tuple[Json, Json]]:
    """Return the tools that the prompt names, in order, each with the JSON object that follows."""
    own = [tool for tool in tools.defined.values() if "input_schema" in tool]
    by_name = {_own_name(tool): tool for tool in own} | {tool["name"]: tool for tool in own}
    wishes = []
    for found in re.finditer(r"(\b(?:call|use|then|and) (?:the )?`?)?\b([\w-]+)", prompt, re.I):
        # A name that is an ordinary word needs a verb before it.
        if found[2] in by_name and (found[1] or "_" in found[2]):
            given: Json = {}
            if start := re.match(r"`?(?: tool)?(?: with)?:? *(?=\{)", prompt[found.end() :]):
                with suppress(ValueError, RecursionError):
                    given = json.JSONDecoder().raw_decode(prompt, found.end() + start.end())[0]
            wishes.append((by_name[found[2]], given))
    if not wishes and mentions(prompt, "mcp|(use|call) (a|any) tool"):
        offered = [tool for tool in own if tool["name"] in tools.offered]
        from_servers = [tool for tool in offered if "__" in tool["name"]]
        choice = from_servers or ([] if mentions(prompt, "mcp") else offered)
        return [(tool, {}) for tool in choice[:1]]
    return wishes[:_MOST_CALLS]


def _finder(tools: Tools, deferred: Json) -> Json | None:
    """Return a tool that takes a query, and whose description names the deferred one."""
    for tool in tools.offered.values():
        takes_query = "query" in tool.get("input_schema", {}).get("properties", {})
        if takes_query and _own_name(deferred) in tool.get("description", ""):
            return tool
    return None


def _call(tool: Json, given: Json, prompt: str) -> list[Json]:
    words = " ".join(prompt.split()[:16])
    arguments = _example(tool["input_schema"] | {"type": "object"}, "", words, depth=4) | given
    return [
        thinking_block(f"I am only the simulator, but I can call {tool['name']} to show a round."),
        {"type": "tool_use", "id": new_id("toolu"), "name": tool["name"], "input": arguments},
    ]


def _example(schema: Any, name: str, words: str, depth: int) -> Any:
    """Make up a value that a schema allows, with only the fields that it requires."""
    if not (isinstance(schema, dict) and depth):
        return words
    if "const" in schema or "default" in schema:
        return schema.get("const", schema.get("default"))
    if choices := schema.get("enum"):
        return choices[0]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _example(choices[0], name, words, depth - 1)
    kind = schema.get("type", "string")
    kind = kind[0] if isinstance(kind, list) and kind else str(kind)
    if kind == "object":
        fields = schema.get("properties", {})
        return {f: _example(fields.get(f), f, words, depth - 1) for f in schema.get("required", [])}
    if kind in _BY_TYPE:
        return schema.get("minimum", _BY_TYPE[kind])
    return _BY_NAME.get(name.rpartition("_")[2], words)


def _report(result: Json) -> list[Json]:
    said = " ".join(block.get("text", "") for block in blocks_of(result.get("content")))
    quote = " ".join(said[:_LONGEST_QUOTE].replace("`", "'").split()) or "(no text)"
    verb = "failed, and said" if result.get("is_error") else "returned"
    note = "This reply is **simulated**. Only the tool and its result are real."
    return [
        thinking_block("The results are in, so I can finish."),
        text_block(f"The tool {verb}:\n\n> `{quote}`\n\n{note}"),
    ]

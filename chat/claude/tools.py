"""Tools as a request defines them, and the changes that turn one list into another."""

from chat.claude.blocks import Block
from chat.claude.catalog import Feature, Model

SEARCHES_PER_REPLY = 20  # Each is paid for.
BUILT_IN: dict[Feature, Block] = {
    Feature.WEB_SEARCH: {"type": "web_search_20260318", "max_uses": SEARCHES_PER_REPLY},
    Feature.WEB_FETCH: {"type": "web_fetch_20260318", "max_uses": SEARCHES_PER_REPLY},
    Feature.CODE_EXECUTION: {"type": "code_execution_20260521"},
}
BASIC_SEARCH = "web_search_20250305"
MCP_PREFIX = "mcp:"
SERVER_SEPARATOR = "__"  # In the name of an MCP server's tool, and in no other.


def built_in_tool(feature: Feature, model: Model) -> Block:
    definition = {**BUILT_IN[feature], "name": feature.value}
    if feature is Feature.WEB_SEARCH and model.has_basic_search:
        return definition | {"type": BASIC_SEARCH}
    if feature is Feature.WEB_FETCH and model.has(Feature.CITATIONS):
        definition["citations"] = {"enabled": True}
    if feature is not Feature.CODE_EXECUTION and not model.has(Feature.DYNAMIC_FILTERING):
        definition["allowed_callers"] = ["direct"]
    return definition


def uses_sandbox(definition: Block) -> bool:
    """Whether a tool runs in Claude's sandbox.

    The web tools run in it too, unless they may only be called directly.
    """
    is_direct = "allowed_callers" in definition or definition.get("type") == BASIC_SEARCH
    return definition.get("name") in BUILT_IN and not is_direct


def is_client_tool(definition: Block) -> bool:
    return "input_schema" in definition


def is_mcp_tool(definition: Block) -> bool:
    return SERVER_SEPARATOR in definition.get("name", "")


def is_deferred(definition: Block) -> bool:
    return bool(definition.get("defer_loading"))


def tool_key(definition: Block) -> str:
    """Return a tool's name, or that of a connector's whole toolset."""
    return str(definition.get("name") or MCP_PREFIX + definition["mcp_server_name"])


def tool_changes(before: list[Block], after: list[Block], *, by_name: bool = False) -> list[Block]:
    """Return the blocks of a system message that turn one list into the other.

    With `by_name`, the request has to define the new tools itself, as deferred ones.
    """
    if by_name:  # Naming a deferred tool would load it.
        before, after = ([t for t in tools if not is_deferred(t)] for tools in (before, after))
    # A client tool's new definition replaces the old one by itself.
    renewed = {tool_key(definition) for definition in after if is_client_tool(definition)}
    gone = [t for t in before if tool_key(t) not in renewed and t not in after]
    removals = [{"type": "tool_removal", "tool": _reference(t)} for t in gone]
    additions = [
        {
            "type": "tool_addition",
            "tool": _reference(new) if by_name else {"type": "tool_definition", "definition": new},
        }
        for new in after
        if new not in before
    ]
    return [*removals, *additions]


def _reference(definition: Block) -> Block:
    if "mcp_server_name" in definition:
        return {"type": "mcp_toolset_reference", "server_name": definition["mcp_server_name"]}
    return {"type": "tool_reference", "name": definition["name"]}

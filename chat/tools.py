"""Which tools a person can switch on: those that the site allows and the model has."""

from collections.abc import Iterable
from dataclasses import dataclass

from chat.claude.blocks import Block
from chat.claude.catalog import Feature, Model
from chat.claude.tools import BUILT_IN, MCP_PREFIX, built_in_tool, mcp_toolset, tool_key
from chat.models import McpServer, SiteSettings

LABELS: dict[str, tuple[str, str]] = {
    Feature.WEB_SEARCH: ("Web search", "Search terms go to a search provider."),
    Feature.WEB_FETCH: ("Web fetch", "Opens addresses that appear in the chat."),
    Feature.CODE_EXECUTION: ("Code execution", "Runs code on your files in Anthropic’s sandbox."),
}


@dataclass(frozen=True)
class Tool:
    definition: Block

    @property
    def key(self) -> str:
        return tool_key(self.definition)

    @property
    def label(self) -> str:
        return label(self.key)

    @property
    def hint(self) -> str:
        return LABELS[self.key][1] if self.key in LABELS else "Sends text to this MCP server."


def label(key: str) -> str:
    return LABELS[key][0] if key in LABELS else key.removeprefix(MCP_PREFIX)


def mcp_servers() -> list[McpServer]:
    return [server for server in McpServer.objects.all() if server.allowed_tools]


def offered(site: SiteSettings, model: Model, servers: Iterable[McpServer]) -> list[Tool]:
    built_in = [f for f in BUILT_IN if getattr(site, f.value) and model.has(f)]
    definitions = [built_in_tool(feature, model) for feature in built_in]
    if model.has(Feature.MCP):
        definitions += [mcp_toolset(server.name, server.allowed_tools) for server in servers]
    return [Tool(definition) for definition in definitions]


def connection_details(server: McpServer) -> dict[str, str]:
    """Made for each request, so that no conversation ever stores a token."""
    details = {"type": "url", "name": server.name, "url": server.url}
    return details | ({"authorization_token": server.token} if server.token else {})

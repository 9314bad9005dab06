"""The servers in use, what they have listed, and what may be done with each tool."""

import contextlib
import logging
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from chat.claude.tools import MCP_PREFIX
from chat.connections.endpoints import from_environment
from chat.models import McpServer, McpSignIn
from chat.tools.mcp import config_file, definitions
from chat.tools.mcp.addresses import Reach, reach_of
from chat.tools.mcp.config_file import Entry
from chat.tools.mcp.definitions import Listed
from chat.tools.mcp.errors import ServerError

logger = logging.getLogger(__name__)

LISTING_LASTS = timedelta(minutes=1)


class Policy(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    BLOCK = "block"


@dataclass(frozen=True)
class Route:
    """One person's way to one server."""

    server: McpServer
    user_id: int
    sign_in: McpSignIn | None

    @property
    def entry(self) -> Entry:
        if self.server.is_from_file:
            return config_file.read().entries[self.server.name]
        token = self.server.token
        return Entry(self.server.url, {"Authorization": f"Bearer {token}"} if token else {})

    @property
    def takes_sign_in(self) -> bool:
        """Whether a refusal means that the person must sign in: there is no shared token."""
        entry = self.entry
        return bool(entry.url) and "authorization" not in map(str.lower, entry.headers)

    @property
    def reach(self) -> Reach:
        return Reach.ANYWHERE if self.server.is_from_file else reach_from_pages()

    @property
    def listing(self) -> McpServer | McpSignIn:
        return self.sign_in if self.sign_in and self.sign_in.listed_at else self.server

    @property
    def is_stale(self) -> bool:
        listed_at = (self.sign_in or self.server).listed_at
        return not listed_at or listed_at < timezone.now() - LISTING_LASTS


def reach_from_pages() -> Reach:
    """A connection from the environment keeps administrators from aiming at our own network."""
    return Reach.PUBLIC if from_environment() else Reach.ANYWHERE


def why_not_permitted(url: str) -> str:
    """Return why a page may not take this address. Each connection is checked again."""
    host = urlsplit(url).hostname
    if reach_from_pages() is Reach.PUBLIC:
        with contextlib.suppress(OSError, UnicodeError):
            if any(reach_of(str(found[4][0])) for found in socket.getaddrinfo(host, None)):
                return f"{host} is not a public address. Put this server in mcp.json instead."
    return ""


def in_use() -> QuerySet[McpServer]:
    """A server that has left `mcp.json` keeps its row, and so its permissions if it comes back."""
    return McpServer.objects.filter(Q(is_from_file=False) | Q(name__in=config_file.read().entries))


def switched_on(keys: Iterable[str], user_id: int) -> list[Route]:
    """Return the routes to a conversation's servers. Their lists of tools load when first read."""
    names = [key.removeprefix(MCP_PREFIX) for key in keys if key.startswith(MCP_PREFIX)]
    return routes(in_use().filter(name__in=names), user_id) if names else []


def routes(servers: QuerySet[McpServer], user_id: int) -> list[Route]:
    sign_ins = {s.server_id: s for s in McpSignIn.objects.filter(user=user_id).defer("tools")}
    return [Route(server, user_id, sign_ins.get(server.pk)) for server in servers.defer("tools")]


def route(server_id: int, user_id: int) -> Route:
    for found in routes(in_use().filter(pk=server_id), user_id):
        return found
    raise ServerError("It has been removed.")


def policy(server: McpServer, tool: Listed) -> Policy:
    if tool["name"] in server.blocked_tools:
        return Policy.BLOCK
    return Policy.ALLOW if server.allowed_tools.get(tool["name"]) == tool["digest"] else Policy.ASK


def set_policy(server: McpServer, tool: Listed, chosen: Policy) -> None:
    name = tool["name"]
    server.allowed_tools.pop(name, None)
    server.blocked_tools = [each for each in server.blocked_tools if each != name]
    if chosen is Policy.ALLOW:
        server.allowed_tools[name] = tool["digest"]
    elif chosen is Policy.BLOCK:
        server.blocked_tools.append(name)


def record(route: Route, raw: list[dict[str, Any]], *, for_everyone: bool = False) -> None:
    """Store a listing. What a signed-in person was shown is theirs alone, unless `for_everyone`."""
    tools = list({tool["name"]: tool for tool in map(definitions.listed, raw)}.values())
    listing = {"tools": sorted(tools, key=lambda tool: tool["name"]), "listed_at": timezone.now()}
    if route.sign_in:
        McpSignIn.objects.filter(pk=route.sign_in.pk).update(**listing)
        if not for_everyone:
            return
    unmoved = McpServer.objects.filter(pk=route.server.pk, url=route.server.url)
    with transaction.atomic():
        for server in unmoved.select_for_update().defer("tools"):
            if server.was_connector and not server.listed_at:
                # The connector knew only names, and called none that was not ticked.
                for tool in tools:
                    is_ticked = tool["name"] in server.allowed_tools
                    set_policy(server, tool, Policy.ALLOW if is_ticked else Policy.BLOCK)
            policies = {name: getattr(server, name) for name in ("allowed_tools", "blocked_tools")}
            unmoved.update(**listing, **policies)


def forget_address(server: McpServer) -> None:
    """Drop what was granted to a server's old address. The caller saves it."""
    server.sign_ins.all().delete()
    server.tools, server.listed_at, server.allowed_tools = [], None, {}
    server.registration, server.was_connector, server.asks_for_sign_in = "", False, False


def load_file() -> None:
    """Give each server in `mcp.json` a row, at start-up. No command runs until it is needed."""
    file = config_file.read()
    for name, entry in list(file.entries.items()):
        new = {"is_from_file": True, "url": entry.url}
        server, _ = McpServer.objects.get_or_create(new, name=name)
        if not server.is_from_file:
            del file.entries[name]
            file.problems.append(f'"{name}" in mcp.json is not used: the admin has that name too.')
        elif server.url != entry.url:
            forget_address(server)
            server.url, server.client_id, server.client_secret = entry.url, "", ""
            server.save()
    for problem in file.problems:
        logger.error("%s", problem)


def connector_servers() -> list[dict[str, str]]:
    """Return what a request must say of the toolsets that old conversations were signed with."""
    return [
        {"type": "url", "name": name, "url": url}
        | ({"authorization_token": token} if token else {})
        for name, url, token in McpServer.objects.filter(was_connector=True).values_list(
            "name", "url", "token"
        )
    ]

"""A connection's address and credentials, from its row or from the environment."""

import os
from urllib.parse import urlsplit

from chat.claude.endpoint import ANTHROPIC_URL, WORKSPACE_HEADER, Endpoint, Platform
from chat.models import ConnectionSettings

# Its real address is known only once it runs, and differs from one process to the next.
SIMULATOR = Endpoint("simulator:", "simulator", platform=Platform.SIMULATOR)


def from_environment() -> Endpoint | None:
    """While there is one, nothing stored is used: a stored key must not follow a new address."""
    key, base_url = _variable("ANTHROPIC_API_KEY"), _variable("ANTHROPIC_BASE_URL")
    if not (key or base_url):
        return None
    workspace = _workspace_header(_variable("ANTHROPIC_WORKSPACE_ID"))
    return Endpoint(base_url or ANTHROPIC_URL, key or "none", workspace)


def endpoint_of(row: ConnectionSettings) -> Endpoint:
    if row.from_environment and (endpoint := from_environment()):
        return endpoint
    if row.platform == Platform.SIMULATOR:
        return SIMULATOR
    headers = stored_headers(row) + _workspace_header(row.workspace_id)
    return Endpoint(row.base_url or ANTHROPIC_URL, row.api_key, headers)


def stored_headers(row: ConnectionSettings) -> tuple[tuple[str, str], ...]:
    pairs = (line.partition(":") for line in row.extra_headers.splitlines() if line.strip())
    return tuple((name.strip(), value.strip()) for name, _, value in pairs)


def usual_name(endpoint: Endpoint) -> str:
    """The platform's name, or a gateway's host without the password that it may come with."""
    if endpoint.platform is Platform.ANTHROPIC and not endpoint.is_anthropic:
        return urlsplit(endpoint.base_url).netloc.rpartition("@")[2][:100]
    return endpoint.platform.label


def _workspace_header(workspace_id: str) -> tuple[tuple[str, str], ...]:
    return ((WORKSPACE_HEADER, workspace_id),) if workspace_id else ()


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()

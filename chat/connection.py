"""Which server we talk to, and what we know of its models."""

import asyncio
import contextlib
import functools
import importlib
import json
import logging
import os
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal

from django.db import transaction
from django.utils import timezone

from chat.claude.catalog import Model, newest, read_model, read_models
from chat.claude.endpoint import ANTHROPIC_URL, Endpoint
from chat.claude.errors import ApiError
from chat.database import in_thread
from chat.models import KnownServer, SiteSettings

if TYPE_CHECKING:
    from chat.claude.client import Client
    from chat.simulator import Simulator

logger = logging.getLogger(__name__)

# Its real address is known only once it runs, and differs from one process to the next.
SIMULATOR = Endpoint("simulator:", "simulator")
SIMULATOR_PACE = 0.015
FALLBACK_MODEL = "claude-opus-5-6"  # Only for a server that lists no models.
LISTING_LIFETIME = timedelta(hours=1)
EMPTY_LISTING_LIFETIME = timedelta(seconds=15)


@dataclass(frozen=True)
class Connection:
    site: SiteSettings
    source: Literal["environment", "site", "simulator", "none"]
    endpoint: Endpoint
    listed: list[Model] = field(default_factory=list)
    listed_at: datetime | None = None
    learnt_lacks: dict[str, list[str]] = field(default_factory=dict)

    @property
    def is_set_up(self) -> bool:
        return self.source != "none"

    @property
    def is_stale(self) -> bool:
        lifetime = LISTING_LIFETIME if self.listed else EMPTY_LISTING_LIFETIME
        return self.is_set_up and (not self.listed_at or timezone.now() - self.listed_at > lifetime)

    @functools.cached_property
    def all_models(self) -> list[Model]:
        known = {model.id for model in self.listed}
        typed = [read_model({"id": i}) for i in self.site.typed_models.split() if i not in known]
        return [self._as_served(model) for model in [*self.listed, *typed]]

    @property
    def models(self) -> list[Model]:
        """The ones that people may choose."""
        return [model for model in self.all_models if self.allows(model.id)]

    def allows(self, model_id: str) -> bool:
        return not self.site.allowed_models or model_id in self.site.allowed_models

    def model(self, model_id: str) -> Model:
        """Any id gives a model: whether it still exists is for the server to say."""
        found = next((model for model in self.all_models if model.id == model_id), None)
        return found or self._as_served(read_model({"id": model_id}))

    def default_model(self, other_than: str = "") -> Model:
        models = [model for model in self.models if model.id != other_than]
        chosen = next((model for model in models if model.id == self.site.default_model), None)
        if best := chosen or newest(models, "opus") or next(iter(models), None):
            return best
        return self.model(self.site.default_model or FALLBACK_MODEL)

    def _as_served(self, model: Model) -> Model:
        return model.without([*self.site.lacks, *self.learnt_lacks.get(model.id, [])])


def from_environment() -> Endpoint | None:
    """With either variable set, nothing stored is used: a stored key must not follow a new URL."""
    key, base_url = os.environ.get("ANTHROPIC_API_KEY"), os.environ.get("ANTHROPIC_BASE_URL")
    if not (key or base_url):
        return None
    return Endpoint(base_url or ANTHROPIC_URL, (key or "none").strip())


def stored_endpoint(site: SiteSettings) -> Endpoint:
    pairs = (line.partition(":") for line in site.extra_headers.splitlines() if line.strip())
    headers = tuple((name.strip(), value.strip()) for name, _, value in pairs)
    return Endpoint(site.base_url or ANTHROPIC_URL, site.api_key, headers)


def configured(site: SiteSettings) -> Connection:
    """The connection without its models, which costs no further query."""
    if endpoint := from_environment():
        return Connection(site, "environment", endpoint)
    if site.use_simulator:
        return Connection(site, "simulator", SIMULATOR)
    return Connection(site, "site" if site.api_key else "none", stored_endpoint(site))


def current(site: SiteSettings | None = None) -> Connection:
    bare = configured(site or SiteSettings.load())
    for known in KnownServer.objects.filter(fingerprint=bare.endpoint.fingerprint):
        listed = _read_listing(known.listing)
        return Connection(
            bare.site, bare.source, bare.endpoint, listed, known.listed_at, known.lacks
        )
    return bare


@functools.lru_cache(maxsize=4)
def _read_listing(listing: str) -> list[Model]:
    return read_models(json.loads(listing))


def remember_lack(connection: Connection, model_id: str, lack: str) -> None:
    with transaction.atomic():
        servers = KnownServer.objects.select_for_update()
        known, _ = servers.get_or_create(fingerprint=connection.endpoint.fingerprint)
        known.lacks[model_id] = sorted({*known.lacks.get(model_id, []), lack})
        known.save(update_fields=["lacks"])


async def check(endpoint: Endpoint) -> list[Model]:
    """Ask a server for its models, remember them, and forget what it refused before.

    Raises `ApiError` if it does not answer or refuses the key.
    """
    client = await _new_client(endpoint)
    try:
        listing = await client.list_models()
    finally:
        await client.close()
    await in_thread(_store, endpoint, {"listing": json.dumps(listing), "lacks": {}})
    return read_models(listing)


async def refreshed(connection: Connection) -> Connection:
    """Fetch the list of models again. The old list serves on if the server will not say."""
    learnt: dict[str, object] = {}
    try:
        client = await client_for(connection.endpoint)
        learnt["listing"] = json.dumps(await client.list_models())
    except ApiError as error:
        logger.warning("The list of models could not be fetched: %s", error)
    await in_thread(_store, connection.endpoint, learnt)
    return await in_thread(current)


def _store(endpoint: Endpoint, learnt: dict[str, object]) -> None:
    values = {**learnt, "listed_at": timezone.now()}
    KnownServer.objects.update_or_create(values, fingerprint=endpoint.fingerprint)


@dataclass
class _Pool:
    clients: dict[Endpoint, "Client"] = field(default_factory=dict)
    simulator: "Simulator | None" = None
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


def _pool() -> _Pool:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        _pools[loop] = _Pool()
    return _pools[loop]


async def client_for(endpoint: Endpoint) -> "Client":
    """One client for each server, so that replies share its open connections."""
    clients = _pool().clients
    if endpoint not in clients:
        client = await _new_client(endpoint)
        if clients.setdefault(endpoint, client) is not client:  # Another caller was quicker.
            await client.close()
    return clients[endpoint]


async def _new_client(endpoint: Endpoint) -> "Client":
    # Loading the SDK takes a second, which would stall every socket if it ran on the loop.
    module = await asyncio.to_thread(importlib.import_module, "chat.claude.client")
    if endpoint == SIMULATOR:
        endpoint = Endpoint(await _simulator_url(), endpoint.key)
    client: Client = module.Client(endpoint)
    return client


async def _simulator_url() -> str:
    from chat.simulator import Simulator

    pool = _pool()
    async with pool.opening:
        if pool.simulator is None:
            simulator = Simulator(pace=SIMULATOR_PACE)
            await simulator.start()
            pool.simulator = simulator
    return pool.simulator.url


async def close_clients() -> None:
    pool = _pools.pop(asyncio.get_running_loop(), _Pool())
    for client in pool.clients.values():
        with contextlib.suppress(OSError):
            await client.close()
    if pool.simulator:
        await pool.simulator.stop()

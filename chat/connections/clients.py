"""The open clients, one for each endpoint on each event loop."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from chat.claude.endpoint import Endpoint
from chat.claude.errors import ApiError
from chat.connections.endpoints import SIMULATOR

if TYPE_CHECKING:
    from chat.claude.providers.messages import MessagesProvider
    from chat.simulator import Simulator

SIMULATOR_PACE = 0.015


@dataclass
class _Pool:
    clients: dict[Endpoint, "MessagesProvider"] = field(default_factory=dict)
    simulator: "Simulator | None" = None
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


def _pool() -> _Pool:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        _pools[loop] = _Pool()
    return _pools[loop]


async def client_for(endpoint: Endpoint) -> "MessagesProvider":
    """Return the endpoint's one client, so that replies share its open connections."""
    clients = _pool().clients
    if endpoint not in clients:
        client = await new_client(endpoint)
        if clients.setdefault(endpoint, client) is not client:  # Another caller was quicker.
            await client.close()
    return clients[endpoint]


async def new_client(endpoint: Endpoint) -> "MessagesProvider":
    if not (endpoint.key or endpoint.uses_chain):  # A client might look for the machine's own.
        raise ApiError.of(401, "authentication_error", "No readable credentials are stored.")
    if endpoint == SIMULATOR:
        endpoint = Endpoint(await _simulator_url(), endpoint.key)
    # Loading the SDK takes a second, which would stall every socket if it ran on the loop.
    return await asyncio.to_thread(_provider, endpoint)


def _provider(endpoint: Endpoint) -> "MessagesProvider":
    from chat.claude.providers.clouds import PROVIDERS
    from chat.claude.providers.messages import MessagesProvider

    return PROVIDERS.get(endpoint.platform, MessagesProvider)(endpoint)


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

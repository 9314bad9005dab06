"""The providers that the site talks to, and what is known of their models."""

from chat.connections.clients import client_for, close_clients
from chat.connections.connection import (
    LISTING_LIFETIME,
    Connection,
    available,
    current,
    named,
    uses_simulator,
)
from chat.connections.endpoints import from_environment
from chat.connections.learning import refreshed, remember, remember_lack

__all__ = [
    "LISTING_LIFETIME",
    "Connection",
    "available",
    "client_for",
    "close_clients",
    "current",
    "from_environment",
    "named",
    "refreshed",
    "remember",
    "remember_lack",
    "uses_simulator",
]

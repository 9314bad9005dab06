"""Whose request it is, and how much of the server's memory their requests may hold."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from django.conf import settings

from chat import accounts, connections
from chat.accounts.tokens import PREFIX, may_have_tokens, token_for
from chat.api.errors import api_error
from chat.models import Preferences, SiteSettings, Token

BODY_LIMIT = settings.UPLOAD_LIMITS["/v1/"]
IN_FLIGHT_FOR_EACH_PERSON = 2 * BODY_LIMIT
IN_FLIGHT = 8 * BODY_LIMIT
LEAST_SIZE = 256 * 1024  # What any request counts as, which also bounds their number.

_in_flight: Counter[int] = Counter()  # Bytes, by person.


@dataclass(frozen=True)
class Bearer:
    token: Token
    connection: connections.Connection

    @property
    def user_id(self) -> int:
        return self.token.owner_id

    @property
    def strips_thinking(self) -> bool:
        preferences = getattr(self.token.owner, "preferences", None) or Preferences()
        return accounts.strips_thinking(preferences, self.connection.site)


def authenticate(headers: Mapping[str, str]) -> Bearer:
    """Claude Code may send another key in one of the two headers, so ours is told by its prefix."""
    bearer = headers.get("authorization", "").partition(" ")[2]
    offered = (secret.strip() for secret in (headers.get("x-api-key", ""), bearer))
    token = next(filter(None, (token_for(s) for s in offered if s.startswith(PREFIX))), None)
    connection = connections.named(token.connection_id) if token else None
    if not token or not may_have_tokens(
        token.owner, connection.site if connection else SiteSettings.load()
    ):
        raise api_error(401, "That is not a valid Threadmend token. Make one under Settings.")
    if connection is None:
        raise api_error(403, "This token's connection is no longer in use. Make a new token.")
    if not connection.is_set_up:
        raise api_error(403, "Threadmend has no API key yet. An administrator can add one.")
    return Bearer(token, connection)


@contextlib.contextmanager
def share_of_memory(user_id: int) -> Iterator[Callable[[int], None]]:
    """Give a function that counts more bytes of one body, which are held until the block ends."""
    size = held = 0

    def count(more: int) -> None:
        nonlocal size, held
        size += more
        if size > BODY_LIMIT:
            limit = BODY_LIMIT // settings.MEGABYTE
            raise api_error(413, f"That is too large: the limit is {limit} MB.")
        wanted = max(size, LEAST_SIZE) - held
        if _in_flight[user_id] + wanted > IN_FLIGHT_FOR_EACH_PERSON:
            raise api_error(429, "Too many of your requests are under way. Try again shortly.")
        if _in_flight.total() + wanted > IN_FLIGHT:
            raise api_error(429, "Too many requests are under way on this site. Try again shortly.")
        held += wanted
        _in_flight[user_id] += wanted

    try:
        yield count
    finally:
        _in_flight[user_id] -= held
        if not _in_flight[user_id]:
            del _in_flight[user_id]

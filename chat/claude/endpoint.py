import hashlib
from dataclasses import dataclass, field

ANTHROPIC_URL = "https://api.anthropic.com"
SHORTEST_SECRET = 12  # Local servers take any word for a key; hiding it would garble their errors.


@dataclass(frozen=True)
class Endpoint:
    """Where requests go, and with which credentials."""

    base_url: str
    key: str = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def is_anthropic(self) -> bool:
        return self.base_url.rstrip("/") == ANTHROPIC_URL

    @property
    def secrets(self) -> list[str]:
        values = [self.key, *(value for _, value in self.headers)]
        return [value for value in values if len(value) >= SHORTEST_SECRET]

    @property
    def fingerprint(self) -> str:
        """Names the server and account in what we remember about them."""
        return hashlib.sha256(repr((self.base_url, self.key, self.headers)).encode()).hexdigest()

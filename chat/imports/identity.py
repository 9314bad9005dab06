"""How an import knows what is already here, whether it was imported or began here.

A message's `import_key` is its identity, then the size that it had: a reply that was exported
while it ran is longer in a later export, and an earlier export must not shorten it again.
"""

from datetime import datetime
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet

from chat.imports.parsed import fingerprint
from chat.models import Conversation, Project

Keyed = TypeVar("Keyed", bound=Conversation | Project)


class Stamp(NamedTuple):
    identity: str
    size: int = 0
    notices: int = 0

    @classmethod
    def of_row(cls, pk: int, created_at: datetime, import_key: str) -> "Stamp":
        if not import_key:
            return cls(fingerprint(str(pk), created_at.isoformat()))
        identity, *numbers = import_key.split(":")
        return cls(identity, *map(int, numbers))

    def __str__(self) -> str:
        return f"{self.identity}:{self.size}:{self.notices}"


def identity_of(row: Conversation | Project) -> str:
    return row.import_key or row.pk.hex


def by_identity(rows: QuerySet[Keyed], owner_id: int, identities: list[str]) -> dict[str, Keyed]:
    # Two queries, because each has an index and their union has none.
    imported = rows.filter(~Q(import_key=""), owner_id=owner_id, import_key__in=identities)
    native = rows.filter(pk__in=map(UUID, identities))
    found = [*(row for row in native if row.owner_id == owner_id), *imported]
    return {identity_of(row): row for row in found}

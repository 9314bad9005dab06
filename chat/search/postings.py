"""Asking the database's full-text index which passages hold some terms: FTS5, or GIN."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import QuerySet

from chat.models import Passage
from chat.search.words import Term

MOST_COUNTED = 10_000


class Dialect(NamedTuple):
    select: str
    key: str
    listed: str  # The condition that the key is in a JSON list.
    order: str
    whole: str
    whole_or_begun: str
    both: str


DIALECTS = {
    # The plus keeps SQLite from asking the index once for each id.
    "sqlite": Dialect(
        select="SELECT rowid FROM chat_passage_index hit WHERE chat_passage_index MATCH %s",
        key="hit.rowid",
        listed="+hit.rowid IN (SELECT value FROM json_each(%s))",
        order="ORDER BY rowid DESC",
        whole='"{}"',
        whole_or_begun='("{}" OR "{}"*)',
        both=" AND ",
    ),
    # GIN has no order, and sorting a common term's passages would mean reading them all. The
    # subquery hides the term from the planner, which would scan the table for a common one.
    "postgresql": Dialect(
        select="SELECT id FROM chat_passage hit WHERE terms @@ (SELECT %s::tsquery)",
        key="hit.id",
        listed="hit.id = ANY(translate(%s, '[]', '{}')::bigint[])",
        order="",
        whole="'{}'",
        whole_or_begun="('{}' | '{}':*)",
        both=" & ",
    ),
}

BACKWARDS = DIALECTS["postgresql"]._replace(
    select="SELECT id FROM chat_passage hit WHERE terms @@ %s::tsquery", order="ORDER BY id DESC"
)


@dataclass(frozen=True)
class Postings:
    """The part of the index that one search reads."""

    scope: str
    total: int  # Its passages, counted up to `MOST_COUNTED`.
    condition: str = ""
    parameters: tuple[Any, ...] = ()

    @classmethod
    def of(cls, scope: str) -> "Postings":
        return cls(scope, Passage.objects.filter(scope=scope)[:MOST_COUNTED].count())

    @classmethod
    def within(cls, scope: str, listed: QuerySet[Passage], tested: QuerySet[Passage]) -> "Postings":
        """Two forms of one set: a small one is listed once, and a large one tested at each hit."""
        dialect = DIALECTS[connection.vendor]
        ids = list(listed.values_list("pk", flat=True)[:MOST_COUNTED])
        if len(ids) < MOST_COUNTED:
            condition = f"AND {dialect.key} BETWEEN %s AND %s AND {dialect.listed}"
            bounds = min(ids, default=0), max(ids, default=0)
            return cls(scope, len(ids), condition, (*bounds, json.dumps(ids)))
        sql, parameters = tested.values("id").query.sql_with_params()
        condition = f"AND EXISTS (SELECT 1 FROM ({sql}) kept WHERE kept.id = {dialect.key})"
        return cls(scope, len(ids), condition, tuple(parameters))

    def holding(self, terms: list[Term], limit: int, dialect: Dialect | None = None) -> list[int]:
        """The ids of some passages that hold all these terms."""
        dialect = dialect or DIALECTS[connection.vendor]
        # Folding leaves no ASCII punctuation in a term, so no term can close its quotes.
        expression = dialect.both.join(
            (dialect.whole_or_begun if prefix else dialect.whole).format(
                self.scope + stem, self.scope + prefix
            )
            for stem, prefix in terms
        )
        with connection.cursor() as cursor:
            cursor.execute(
                f"{dialect.select} {self.condition} {dialect.order} LIMIT {limit}",
                [expression, *self.parameters],
            )
            return [pk for (pk,) in cursor.fetchall()]

    def newest(self, terms: list[Term], limit: int) -> list[int]:
        ids = self.holding(terms, limit)
        if len(ids) == limit and connection.vendor == "postgresql":
            # Now that they are known to be many, walking back from the newest soon finds enough.
            return self.holding(terms, limit, BACKWARDS)
        return ids

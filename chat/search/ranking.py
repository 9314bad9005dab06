"""Ranking passages by BM25, alike on SQLite and PostgreSQL.

The database's index only says which passages hold a term, and no more than a fixed number are read
for any term. The passages with the most and the rarest terms become candidates, and only those are
scored. So a search costs about the same however much a person has written.
"""

import heapq
import math
from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet

from chat.models import Passage
from chat.search.passages import LONGEST
from chat.search.words import UNSPACED_RUN, Query, Term, fold

CANDIDATES = 200
MOST_PER_TERM = 2000  # A term in more passages than this is simply common.
MOST_COUNTED = 20_000
SATURATION, LENGTH_WEIGHT = 1.2, 0.5  # BM25's k1 and b.
USUAL_LENGTH = LONGEST / 2
PHRASE_BONUS = 1.5


class Match(NamedTuple):
    score: float  # About 1 for a passage that holds each term once, so that kinds can be compared.
    has_all_terms: bool
    id: int
    holder: UUID
    message_id: int
    position: int
    number: int
    page: int
    written_at: datetime
    text: str


def rank(
    scope: str, query: Query, holders: QuerySet[Any], *, is_narrow: bool, **filters: Any
) -> list[Match]:
    """The best passages of those conversations or files, the best first.

    `is_narrow` says that they may be a small part of the scope. If not, the index is asked without
    regard to them, which is quicker, and again only if that brought up passages of others.
    """
    if not query.terms:
        return []
    in_scope = Passage.objects.filter(scope=scope)
    if is_narrow:
        # Without the scope, the database starts from the holders.
        by_holder = Passage.objects.filter(holder__in=holders.values("pk"), **filters)
        total = (in_scope.filter(**filters) if filters else by_holder)[:MOST_COUNTED].count()
        index = _Index(scope, by_holder, total)
    else:
        index = _Index(scope, None, in_scope[:MOST_COUNTED].count())
    weights, candidates = _candidates(index, query)
    rows = Passage.objects.filter(pk__in=candidates).values_list("terms", *Match._fields[2:])
    matches = [
        Match(*_score(query, weights, f" {terms} ".replace(f" {scope}", " "), row[-1]), *row)
        for terms, *row in rows
    ]
    found = {match.holder for match in matches}
    if not is_narrow and holders.filter(pk__in=found).count() < len(found):
        return rank(scope, query, holders, is_narrow=True)
    return sorted(matches, key=lambda m: (m.score, m.written_at, m.id), reverse=True)


class _Index(NamedTuple):
    scope: str
    within: QuerySet[Passage] | None
    total: int

    def holding(self, terms: list[Term], limit: int, *, newest: bool = False) -> list[int]:
        """The ids of passages that hold all these terms."""
        # Folding leaves no ASCII punctuation in a term, so no term can close its quotes.
        if connection.vendor == "sqlite":
            sql = "SELECT rowid FROM chat_passage_index WHERE chat_passage_index MATCH %s"
            key, order = "+chat_passage_index.rowid", "ORDER BY rowid DESC"
            whole, begun, both = '"{}"', '("{}" OR "{}"*)', " AND "
        else:
            sql = "SELECT id FROM chat_passage hit WHERE terms @@ %s::tsquery"
            key, order = "hit.id", "ORDER BY id DESC" if newest else ""
            whole, begun, both = "'{}'", "('{}' | '{}':*)", " & "
        expression = both.join(
            (begun if term.prefix else whole).format(
                self.scope + term.stem, self.scope + term.prefix
            )
            for term in terms
        )
        parameters: list[Any] = [expression]
        if self.within is not None:
            # A few passages are quicker listed than looked up; among many, look-ups soon suffice.
            listed, more = self.within.values("id").query.sql_with_params()
            parameters += more
            if self.total < MOST_COUNTED:
                sql += f" AND {key} IN ({listed})"
            else:
                sql += f" AND EXISTS (SELECT 1 FROM ({listed}) kept WHERE kept.id = {key})"
        with connection.cursor() as cursor:
            cursor.execute(f"{sql} {order} LIMIT {limit}", parameters)
            return [pk for (pk,) in cursor.fetchall()]


def _candidates(index: _Index, query: Query) -> tuple[dict[Term, float], list[int]]:
    """Each term's weight, and the passages whose terms weigh the most together."""
    if not index.total:
        return {}, []
    weights, present, has_common = {}, [], False
    sums: dict[int, float] = defaultdict(float)
    for term in query.terms:
        ids = index.holding([term], MOST_PER_TERM)
        is_common = len(ids) == MOST_PER_TERM
        count = min(index.total, len(ids) * (2 if is_common else 1))
        weights[term] = weight = math.log(1 + (index.total - count + 0.5) / (count + 0.5))
        for pk in ids:
            sums[pk] += weight
        present += [term] if ids else []
        has_common |= is_common
    if has_common:
        # The lists were cut short, and may have missed the passages that hold everything.
        complete = index.holding(present, CANDIDATES)
        if len(complete) == CANDIDATES:  # Among many, PostgreSQL soon finds the newest.
            complete = index.holding(present, CANDIDATES, newest=True)
        sums |= dict.fromkeys(complete, math.inf)
    best = heapq.nlargest(CANDIDATES, zip(sums.values(), sums, strict=True))
    return weights, [pk for _, pk in best]


def _score(query: Query, weights: dict[Term, float], terms: str, text: str) -> tuple[float, bool]:
    held = [t for t in weights if f" {t.stem} " in terms or (t.prefix and f" {t.prefix}" in terms)]
    folded = f" {fold(text)}"
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * len(text) / USUAL_LENGTH)
    score = 0.0
    for term in held:
        # The index holds each term once. Nearly every form of a word begins with its stem.
        count = folded.count(term.stem if UNSPACED_RUN.match(term.stem) else f" {term.stem}") or 1
        score += weights[term] * count * (SATURATION + 1) / (count + damping)
    has_all_terms = len(held) == len(weights)
    if has_all_terms and len(held) > 1 and query.phrase in " ".join(folded.split()):
        score *= PHRASE_BONUS
    return score / sum(weights.values()), has_all_terms

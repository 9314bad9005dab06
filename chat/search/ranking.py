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

from django.db.models import Exists, OuterRef, QuerySet

from chat.models import Passage
from chat.search.passages import LONGEST, Kind
from chat.search.postings import Postings
from chat.search.words import UNSPACED_RUN, Query, Term, fold

CANDIDATES = 200
ENOUGH = 150  # Of those that turn out to be wanted.
MOST_PER_TERM = 2000  # A term in more passages than this is simply common.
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
    kind: Kind,
    owner_id: int,
    query: Query,
    holders: QuerySet[Any],
    *,
    is_narrow: bool,
    period: dict[str, datetime] | None = None,
) -> list[Match]:
    """The best passages of those conversations or files, the best first.

    `is_narrow` says that they may be a small part of what the owner has. If not, the index is asked
    without regard to them, which is quicker, and again only if others' passages crowded them out.
    """
    if not query.terms:
        return []
    scope, is_held = kind.scope(owner_id), Exists(holders.filter(pk=OuterRef("holder")))
    in_period = Passage.objects.filter(scope=scope, **period or {})
    if is_narrow:
        # Without the scope, the database starts from the holders.
        held = Passage.objects.filter(holder__in=holders.values("pk"), **period or {})
        held = held if kind == Kind.MESSAGE else held.filter(position=0, message_id=0)
        postings = Postings.within(scope, held, in_period.filter(is_held))
    elif period:
        postings = Postings.within(scope, in_period.order_by("-written_at"), in_period)
    else:
        postings = Postings.of(scope)
    weights, candidates = _candidates(postings, query)
    rows = Passage.objects.filter(is_held, pk__in=candidates, **period or {})
    matches = [
        Match(*_score(query, weights, f" {terms} ".replace(f" {scope}", " "), row[-1]), *row)
        for terms, *row in rows.values_list("terms", *Match._fields[2:])
    ]
    if len(candidates) == CANDIDATES and len(matches) < ENOUGH and not is_narrow:
        return rank(kind, owner_id, query, holders, is_narrow=True, period=period)
    return sorted(matches, key=lambda m: (m.score, m.written_at, m.id), reverse=True)


def _candidates(postings: Postings, query: Query) -> tuple[dict[Term, float], list[int]]:
    """Each term's weight, and the passages whose terms weigh the most together."""
    if not postings.total:
        return {}, []
    weights, present, has_common = {}, [], False
    sums: dict[int, float] = defaultdict(float)
    for term in query.terms:
        ids = postings.holding([term], MOST_PER_TERM)
        is_common = len(ids) == MOST_PER_TERM
        count = min(postings.total, len(ids) * (2 if is_common else 1))
        weights[term] = weight = math.log(1 + (postings.total - count + 0.5) / (count + 0.5))
        for pk in ids:
            sums[pk] += weight
        present += [term] if ids else []
        has_common |= is_common
    if has_common:
        # The lists were cut short, and may have missed the passages that hold everything.
        sums |= dict.fromkeys(postings.newest(present, CANDIDATES), math.inf)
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

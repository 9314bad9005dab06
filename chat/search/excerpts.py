"""What Claude is given of past conversations: the best passages, with the messages around them.

An answer often shares no word with the question, but follows a message that does. So a message
gains a share of its neighbours' scores, and may be chosen on those alone.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q, QuerySet

from chat.models import Conversation, Message, Passage
from chat.search.passages import Kind
from chat.search.ranking import Match, rank
from chat.search.words import Query

NEIGHBOUR_SHARES = {-2: 0.25, -1: 0.4, 1: 0.5, 2: 0.25}  # By distance from the match.
TITLE_SHARE = 0.3
MOST_PLACES = 80
# The most that the heading of a conversation, beyond its title, and of a passage add to the text.
CONVERSATION_HEADING, PASSAGE_HEADING = 16, 36

Place = tuple[UUID, int]  # A conversation, and a position in it.


@dataclass(frozen=True)
class Excerpt:
    conversation: Conversation
    messages: list[int]  # Their ids, the best first.
    text: str


def search_chats(
    owner_id: int, conversations: QuerySet[Conversation], text: str, room: int, *, is_narrow: bool
) -> list[Excerpt]:
    """The best of those conversations first, in at most `room` characters together."""
    query = Query.parse(text)
    matches = rank(Kind.MESSAGE, owner_id, query, conversations, is_narrow=is_narrow)
    titles = rank(Kind.TITLE, owner_id, query, conversations, is_narrow=is_narrow)
    ranked = _with_neighbours(matches, {title.holder: title.score for title in titles})
    chats = Conversation.objects.only("title").in_bulk({each.holder for each in ranked})
    chosen: dict[UUID, list[Passage]] = {}
    for each in ranked:
        if chat := chats.get(each.holder):
            size = len(each.text) + PASSAGE_HEADING
            size += 0 if chat.pk in chosen else len(chat.title) + CONVERSATION_HEADING
            if size <= room:
                room -= size
                chosen.setdefault(chat.pk, []).append(each)
    ids = [each.message_id for passages in chosen.values() for each in passages]
    roles = dict(Message.objects.filter(pk__in=ids).values_list("pk", "role"))
    return [_excerpt(chats[pk], passages, roles) for pk, passages in chosen.items()]


def heading(message_id: int, role: str | None, day: str) -> str:
    return f"[{message_id}] {'User' if role == Message.Role.USER else 'Claude'}, {day}:"


def _with_neighbours(matches: list[Match], titles: dict[UUID, float]) -> list[Passage]:
    """The matching passages and the first ones of their neighbours, the best first."""
    best = {(match.holder, match.position): match.score for match in reversed(matches)}
    gained: dict[Place, float] = defaultdict(float)
    for (holder, position), score in best.items():
        for distance, share in NEIGHBOUR_SHARES.items():
            gained[holder, position + distance] += score * share
    for holder, title_score in titles.items():
        gained[holder, 0] += title_score * TITLE_SHARE  # For a chat that only its title matches.

    def around(holder: UUID, position: int) -> float:
        return gained.get((holder, position), 0) + titles.get(holder, 0) * TITLE_SHARE

    places = sorted({*best, *gained}, key=lambda p: (best.get(p, 0) + around(*p), p), reverse=True)
    places = places[:MOST_PLACES]
    own = {match.id: match.score for match in matches if (match.holder, match.position) in places}
    unmatched: dict[UUID, list[int]] = defaultdict(list)
    for holder, position in places:
        if (holder, position) not in best:
            unmatched[holder].append(position)
    openings = (Q(holder=pk, position__in=at, number=0) for pk, at in unmatched.items())
    passages = Passage.objects.filter(reduce(or_, openings, Q(pk__in=list(own)))).defer("terms")
    return sorted(
        (each for each in passages if each.message_id),
        key=lambda each: (own.get(each.pk, 0) + around(each.holder, each.position), each.pk),
        reverse=True,
    )


def _excerpt(chat: Conversation, passages: list[Passage], roles: dict[int, str]) -> Excerpt:
    lines = [f"Conversation: {chat.title}"]
    for each in sorted(passages, key=lambda each: (each.position, each.message_id, each.number)):
        start = heading(each.message_id, roles.get(each.message_id), str(each.written_at.date()))
        lines.append(f"{start} {'… ' if each.number else ''}{each.text.strip()}")
    return Excerpt(chat, list(dict.fromkeys(p.message_id for p in passages)), "\n".join(lines))

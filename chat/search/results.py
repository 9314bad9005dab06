"""Reading the index: matching titles first, then matching messages, the newest first."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import connection
from django.utils.safestring import SafeString

from chat.models import Conversation, Message, TitleEntry
from chat.search.index import scope, searchable_text
from chat.search.snippets import snippet
from chat.search.words import Query, composed, fold

LONGEST_QUERY = 300

# The index leads, and only as many of its matches are looked up as fill the page. Left to choose,
# PostgreSQL would walk everybody's entries to save the sort, or join every match before it.
MATCHING = {
    "sqlite": "SELECT rowid AS id FROM {table}_index WHERE {table}_index MATCH %s",
    "postgresql": """
        WITH found AS MATERIALIZED (SELECT {key} AS id FROM {table} WHERE terms @@ %s::tsquery)
        SELECT id FROM found ORDER BY id DESC OFFSET 0
    """,
}
PAGE = """
    SELECT hit.id FROM ({matching}) hit
    WHERE (
        SELECT c.owner_id = %s AND c.deleted_at IS NULL AND NOT c.is_temporary
        FROM {holder} h JOIN chat_conversation c ON c.id = h.conversation_id WHERE h.id = hit.id
    )
    ORDER BY hit.id DESC LIMIT %s OFFSET %s
"""


class Index(NamedTuple):
    table: str
    key: str
    holder: str  # The table that has this key as its id, and names the conversation.
    per_page: int


TITLES = Index("chat_titleentry", "id", "chat_titleentry", per_page=10)
MESSAGES = Index("chat_messageentry", "message_id", "chat_message", per_page=20)


@dataclass(frozen=True)
class Hit:
    message_id: int
    role: str
    snippet: SafeString


@dataclass(frozen=True)
class Found:
    """One conversation in the results."""

    id: UUID
    title: SafeString
    updated_at: datetime
    is_archived: bool
    hits: list[Hit] = field(default_factory=list)


@dataclass(frozen=True)
class Results:
    conversations: list[Found]
    has_more: bool


def find(owner_id: int, text: str, page: int = 1) -> Results:
    query = Query.parse(text[:LONGEST_QUERY])
    if not query:
        return Results([], has_more=False)
    title_ids, has_more_titles = _page(TITLES, owner_id, query, page)
    message_ids, has_more_messages = _page(MESSAGES, owner_id, query, page)
    titled = TitleEntry.objects.filter(pk__in=title_ids).order_by("-conversation__updated_at")
    hits = _hits(message_ids, query)
    in_order = [*titled.values_list("conversation", flat=True), *hits]
    conversations = Conversation.objects.filter(pk__in=in_order)
    found = {
        pk: Found(pk, snippet(title, query), updated_at, is_archived, hits.get(pk, []))
        for pk, title, updated_at, is_archived in conversations.values_list(
            "pk", "title", "updated_at", "is_archived"
        )
    }
    return Results(
        [found[pk] for pk in dict.fromkeys(in_order) if pk in found],
        has_more=has_more_titles or has_more_messages,
    )


def _page(index: Index, owner_id: int, query: Query, page: int) -> tuple[list[int], bool]:
    """The ids on one page, and whether another page follows."""
    matching = MATCHING[connection.vendor].format(table=index.table, key=index.key)
    with connection.cursor() as cursor:
        cursor.execute(
            PAGE.format(matching=matching, holder=index.holder),
            [
                _expression(owner_id, query),
                owner_id,
                index.per_page + 1,
                (page - 1) * index.per_page,
            ],
        )
        ids = [pk for (pk,) in cursor.fetchall()]
    return ids[: index.per_page], len(ids) > index.per_page


def _expression(owner_id: int, query: Query) -> str:
    # Folding leaves no ASCII punctuation in a term, so no term can close its quotes.
    quote, star, both = ('"', "*", " AND ") if connection.vendor == "sqlite" else ("'", ":*", " & ")
    terms = [(term, "") for term in query.whole_terms]
    if query.prefix:
        terms.append((query.prefix, star))
    return both.join(f"{quote}{scope(owner_id)}{term}{quote}{end}" for term, end in terms)


def _hits(message_ids: list[int], query: Query) -> dict[UUID, list[Hit]]:
    messages = Message.objects.filter(pk__in=message_ids).order_by("-pk")
    long_runs = [run for run in query.runs if len(run) > 2]
    hits: dict[UUID, list[Hit]] = {}
    for pk, conversation_id, role, blocks in messages.values_list(
        "pk", "conversation", "role", "blocks"
    ):
        text = searchable_text(blocks)
        # The index knows that a run's pairs all occur, but not that they occur together.
        if all(run in fold(composed(text)) for run in long_runs):
            hits.setdefault(conversation_id, []).append(Hit(pk, role, snippet(text, query)))
    return hits

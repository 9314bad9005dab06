"""Reading the index: matching titles first, then matching messages, the newest first."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db import connection
from django.utils.safestring import SafeString

from chat.models import Conversation, Message
from chat.search.index import scope, searchable_text
from chat.search.snippets import snippet
from chat.search.words import Query, composed, fold

LONGEST_QUERY = 300
TITLES_PER_PAGE = 10
MESSAGES_PER_PAGE = 20

# The index must lead. Left to choose, a planner may walk every message to save itself the sort.
MATCHING = {
    "sqlite": "(SELECT rowid AS id FROM {table}_index WHERE {table}_index MATCH %s)",
    "postgresql": """(
        WITH found AS MATERIALIZED (SELECT {key} AS id FROM {table} WHERE terms @@ %s::tsquery)
        SELECT id FROM found ORDER BY id DESC
    )""",
}
VISIBLE = "c.owner_id = %s AND c.deleted_at IS NULL AND NOT c.is_temporary"
TITLES = f"""
    SELECT c.id FROM {{matching}} hit CROSS JOIN chat_titleentry e CROSS JOIN chat_conversation c
    WHERE e.id = hit.id AND c.id = e.conversation_id AND {VISIBLE}
    ORDER BY hit.id DESC LIMIT %s OFFSET %s
"""
MESSAGES = f"""
    SELECT m.id FROM {{matching}} hit CROSS JOIN chat_message m CROSS JOIN chat_conversation c
    WHERE m.id = hit.id AND c.id = m.conversation_id AND {VISIBLE}
    ORDER BY hit.id DESC LIMIT %s OFFSET %s
"""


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
    titled = _ids(TITLES, "chat_titleentry", "id", owner_id, query, page, TITLES_PER_PAGE)
    message_ids = _ids(
        MESSAGES, "chat_messageentry", "message_id", owner_id, query, page, MESSAGES_PER_PAGE
    )
    hits = _hits(message_ids[:MESSAGES_PER_PAGE], query)
    in_order = [*(UUID(str(pk)) for pk in titled[:TITLES_PER_PAGE]), *hits]
    conversations = Conversation.objects.filter(pk__in=in_order)
    found = {
        pk: Found(pk, snippet(title, query), updated_at, is_archived, hits.get(pk, []))
        for pk, title, updated_at, is_archived in conversations.values_list(
            "pk", "title", "updated_at", "is_archived"
        )
    }
    return Results(
        [found[pk] for pk in dict.fromkeys(in_order) if pk in found],
        has_more=len(titled) > TITLES_PER_PAGE or len(message_ids) > MESSAGES_PER_PAGE,
    )


def _ids(
    sql: str, table: str, key: str, owner_id: int, query: Query, page: int, per_page: int
) -> list[object]:
    """One page, and one row more if there is another."""
    matching = MATCHING[connection.vendor].format(table=table, key=key)
    values = (_expression(owner_id, query), owner_id, per_page + 1, (page - 1) * per_page)
    with connection.cursor() as cursor:
        cursor.execute(sql.format(matching=matching), values)
        return [pk for (pk,) in cursor.fetchall()]


def _expression(owner_id: int, query: Query) -> str:
    # Folding leaves no ASCII punctuation in a term, so no term can close its quotes.
    quote, star, both = ('"', "*", " AND ") if connection.vendor == "sqlite" else ("'", ":*", " & ")
    terms = [(term, "") for term in query.whole_terms]
    if query.prefix:
        terms.append((query.prefix, star))
    return both.join(f"{quote}{scope(owner_id)}{term}{quote}{end}" for term, end in terms)


def _hits(message_ids: list[object], query: Query) -> dict[UUID, list[Hit]]:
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

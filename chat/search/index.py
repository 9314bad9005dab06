"""Writing the index. Entries go with their message or conversation, by cascade."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from django.db import models, transaction

from chat.claude.blocks import ATTACHMENT, Block
from chat.models import Conversation, Message, MessageEntry, TitleEntry
from chat.search.words import terms_of

M = TypeVar("M", bound=models.Model)

# PostgreSQL refuses a vector of a megabyte. A novel's different words take a fifth of this.
MOST_TERM_BYTES = 700_000
REBUILD_BATCH = 1000


def scope(owner_id: int) -> str:
    """Every term starts with this, so a search never reads another person's part of the index."""
    return f"{owner_id}x"


def searchable_text(blocks: Iterable[Block]) -> str:
    # Citations split a reply mid-word, so neighbouring text blocks join without a space.
    return "".join(map(_text_of, blocks))


def _text_of(block: Block) -> str:
    if block.get("type") == "text":
        return str(block.get("text") or "")
    return f"\n{block.get('name', '')}\n" if block.get("type") == ATTACHMENT else "\n"


def _terms(owner_id: int, text: str) -> str:
    terms = f" {scope(owner_id)}".join(["", *terms_of(text)]).encode()
    if len(terms) > MOST_TERM_BYTES:
        terms = terms[:MOST_TERM_BYTES].rpartition(b" ")[0]
    return terms.decode()


def index_messages(owner_id: int, messages: Iterable[Message]) -> None:
    """For saved messages, new or finished. Safe to repeat."""
    _index_messages((owner_id, message) for message in messages)


def _index_messages(owned: Iterable[tuple[int, Message]]) -> None:
    entries = {
        message.pk: MessageEntry(message_id=message.pk, terms=terms)
        for owner_id, message in owned
        if message.role != Message.Role.NOTE
        and (terms := _terms(owner_id, searchable_text(message.blocks)))
    }
    MessageEntry.objects.bulk_create(
        entries.values(), update_conflicts=True, unique_fields=["message"], update_fields=["terms"]
    )


def index_title(conversation: Conversation) -> None:
    index_titles([conversation])


def index_titles(conversations: Iterable[Conversation]) -> None:
    entries = [
        TitleEntry(conversation_id=each.pk, terms=_terms(each.owner_id, each.title))
        for each in conversations
        if not each.is_temporary
    ]
    TitleEntry.objects.bulk_create(
        entries, update_conflicts=True, unique_fields=["conversation"], update_fields=["terms"]
    )


@transaction.atomic
def rebuild() -> None:
    MessageEntry.objects.all().delete()
    TitleEntry.objects.all().delete()
    conversations = Conversation.objects.filter(is_temporary=False)
    for titled in _batches(conversations.only("owner", "title", "is_temporary")):
        index_titles(titled)
    owners = dict(conversations.values_list("pk", "owner"))
    for messages in _batches(Message.objects.only("conversation", "role", "blocks")):
        _index_messages(
            (owners[m.conversation_id], m) for m in messages if m.conversation_id in owners
        )


def _batches(rows: models.QuerySet[M]) -> Iterator[list[M]]:
    rows = rows.order_by("pk")
    batch = list(rows[:REBUILD_BATCH])
    while batch:
        yield batch
        batch = list(rows.filter(pk__gt=batch[-1].pk)[:REBUILD_BATCH])

"""Years of one person's conversations, stored quickly. Like `seeds`, it runs beside the server.

A tenth is written and indexed as the server does it. The database copies the rest from that.
"""

import random
from datetime import timedelta
from itertools import count, islice

from django.db import connection, transaction
from django.db.models import Max
from django.utils import timezone

from bench import texts
from bench.seeds import ROLES
from chat import search
from chat.claude.blocks import text_block
from chat.models import Conversation, Message, Passage, Project
from chat.search.index import message_passages

MESSAGES_PER_CHAT = 10
COPIES = 10
ANSWER_DELTAS = 25


def store(owner_id, messages):
    """One chat an hour. Returns projects that hold every 3rd and 100th chat."""
    total, now = messages // MESSAGES_PER_CHAT, timezone.now()
    large, small = (Project.objects.create(owner_id=owner_id, name=name) for name in "LS")
    chats = [
        Conversation(
            owner_id=owner_id,
            title=texts.title(n),
            project=small if n % 100 == 1 else None if n % 3 else large,
            created_at=(time := now - timedelta(hours=total - n)),
            updated_at=time,
        )
        for n in range(total)
    ]
    with transaction.atomic():
        search.index_titles(Conversation.objects.bulk_create(chats))
        _write(chats[: total // COPIES])
        _copy(chats[: total // COPIES], chats)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would have done long since.
    return large.pk, small.pk


def _write(chats):
    ids = count(Message.objects.aggregate(last=Max("pk", default=0))["last"] + 1)
    rng, messages, passages = random.Random(0), [], []
    for number, chat in enumerate(chats):
        for position, pk in zip(range(MESSAGES_PER_CHAT), ids, strict=False):
            if position % 2:
                text = "".join(islice(texts.markdown(rng), ANSWER_DELTAS))
            else:
                text = f"{texts.words(rng, 8)} {texts.rare_word(number)}?"
            message = Message(
                pk=pk,
                conversation_id=chat.pk,
                parent_id=pk - 1 if position else None,
                position=position,
                role=ROLES[position % 2],
                blocks=[text_block(text)],
                created_at=chat.created_at,
            )
            messages.append(message)
            passages += message_passages(chat.owner_id, message, text)
    Message.objects.bulk_create(messages)
    Passage.objects.bulk_create(passages)


def _copy(originals, chats):
    key = Conversation._meta.pk.get_db_prep_value
    rows = [
        {
            "original": key(originals[n % len(originals)].pk, connection),
            "chat": key(chat.pk, connection),
            "time": connection.ops.adapt_datetimefield_value(chat.created_at),
            "shift": (n - n % len(originals)) * MESSAGES_PER_CHAT,
        }
        for n, chat in enumerate(chats)
        if n >= len(originals)
    ]
    shifted = {name: f"{name} + %(shift)s" for name in ("id", "parent_id", "message_id")}
    changes = shifted | dict.fromkeys(["created_at", "written_at"], "%(time)s")
    changes |= dict.fromkeys(["conversation_id", "holder"], "%(chat)s")
    for model, condition, left_out in [
        (Message, "conversation_id = %(original)s", ""),
        (Passage, "holder = %(original)s AND message_id > 0", "id"),
    ]:
        names = [field.column for field in model._meta.fields if field.column != left_out]
        columns = ", ".join(f'"{name}"' for name in names)
        values = ", ".join(changes.get(name, f'"{name}"') for name in names)
        table = model._meta.db_table
        connection.cursor().executemany(
            f"INSERT INTO {table} ({columns}) SELECT {values} FROM {table} WHERE {condition}", rows
        )

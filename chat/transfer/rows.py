"""Carrying out plans, in transactions so short that nobody else's reply waits for them."""

from collections.abc import Iterator
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from chat import attachments, events, search
from chat.models import Attachment, Conversation, Message, Repair
from chat.transfer.limits import MB
from chat.transfer.plans import Plan, Row
from chat.transfer.threads import fingerprint

# To a transaction.
MOST_ROWS = 400
MOST_BYTES = 2 * MB
HIDDEN_FOR = timedelta(hours=6)
REWRITTEN = ("blocks", "notices", "state", "model", "generated", "context_tokens", "import_key")


def write(owner_id: int, plans: list[Plan]) -> None:
    together: list[Plan] = []
    for plan in plans:
        if len(list(_chunks(plan.added))) > 1:
            _write_in_steps(owner_id, plan)
        else:
            together.append(plan)
    if together:
        with transaction.atomic():
            new = [plan.conversation for plan in together if plan.is_new]
            Conversation.objects.bulk_create(new)
            search.index_titles(new)
            _insert(owner_id, [row for plan in together for row in plan.added])
            for plan in together:
                _finish(owner_id, plan)


def _write_in_steps(owner_id: int, plan: Plan) -> None:
    """A long conversation counts as deleted until it is whole: housekeeping erases what is not."""
    conversation = plan.conversation
    key = conversation.import_key
    if plan.is_new:
        conversation.import_key, conversation.deleted_at = "", timezone.now() + HIDDEN_FOR
        conversation.save(force_insert=True)
    try:
        for chunk in _chunks(plan.added):
            with transaction.atomic():
                _insert(owner_id, chunk)
        with transaction.atomic():
            _finish(owner_id, plan)
            if plan.is_new:
                conversation.import_key, conversation.deleted_at = key, None
                conversation.save(update_fields=["import_key", "deleted_at"])
                search.index_title(conversation)
    except BaseException:
        if plan.is_new:
            Conversation.objects.filter(pk=conversation.pk).only("pk").delete()
        raise


def _chunks(rows: list[Row]) -> Iterator[list[Row]]:
    start = size = 0
    for index, row in enumerate(rows):
        if index - start >= MOST_ROWS or size >= MOST_BYTES:
            yield rows[start:index]
            start, size = index, 0
        size += row.size
    yield rows[start:]


def _insert(owner_id: int, rows: list[Row]) -> None:
    for row, pk in zip(rows, _free_ids(len(rows)), strict=True):
        row.message.pk = pk
        row.message.parent_id = row.parent.pk if row.parent else None
        for repair in row.repairs:
            repair.message_id = pk
    messages = Message.objects.bulk_create(row.message for row in rows)
    Repair.objects.bulk_create(repair for row in rows for repair in row.repairs)
    link = Message.files.through
    link.objects.bulk_create(
        link(message_id=row.pk, attachment_id=file.pk) for row in rows for file in row.files
    )
    search.index_messages(owner_id, messages)


def _free_ids(count: int) -> list[int]:
    """Children name their parents, so a whole tree goes in at once only with ids known before."""
    table = Message._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            query = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)"
            cursor.execute(query, [table, count])
            return sorted(pk for (pk,) in cursor.fetchall())
        # On SQLite, our transaction is the only one that writes.
        cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", [table])
        (last,) = cursor.fetchone() or (0,)
        return list(range(last + 1, last + 1 + count))


def _finish(owner_id: int, plan: Plan) -> None:
    conversation = plan.conversation
    for row in plan.grown:
        _rewrite(owner_id, row)
    for old in plan.superseded:
        stamp = old.stamp._replace(identity=fingerprint(str(old.stamp)))
        Message.objects.filter(pk=old.pk).update(import_key=str(stamp))
    if plan.leaf:
        # Only if the person has not moved on since the plan was made.
        unmoved = Conversation.objects.filter(pk=conversation.pk, leaf_id=conversation.leaf_id)
        unmoved.update(leaf_id=plan.leaf.pk, updated_at=conversation.updated_at)
    if not plan.is_new:
        events.conversation_changed(conversation.pk)


def _rewrite(owner_id: int, row: Row) -> None:
    """An imported message that the other tool has added to. Nothing made here rests on it."""
    message = row.message
    fields = {name: getattr(message, name) for name in REWRITTEN}
    Message.objects.filter(pk=row.pk).update(
        **fields, html="", html_version=0, revision=F("revision") + 1
    )
    attachments.release(Attachment.objects.filter(messages=row.pk))
    message.files.set(row.files)
    search.index_messages(owner_id, [message])

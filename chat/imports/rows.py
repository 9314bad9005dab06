"""Carries out plans, in transactions so short that nobody else's reply waits for them."""

from datetime import timedelta
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import F
from django.utils import timezone

from chat import attachments, events, search
from chat.actions import deletion
from chat.attachments import quota
from chat.database import in_batches
from chat.imports.limits import MB
from chat.imports.parsed import fingerprint
from chat.imports.plans import Plan, Row
from chat.models import Attachment, Conversation, Message, Repair

# What one transaction takes. A conversation with more is written in steps.
MOST_CHATS = 100
MOST_ROWS = 400
MOST_BYTES = 2 * MB
ROW_SIZE = 300  # About what a message takes beside its text.
REWRITE_COST = 50_000  # Rewriting a message takes about as long as adding this many bytes.
HIDDEN_FOR = timedelta(hours=6)
REWRITTEN = (
    *("blocks", "notices", "state", "model", "generated", "context_tokens", "import_key"),
    *("failure", "stop_reason", "usage"),
)
FIELDS = [field for field in Message._meta.fields if field.name not in ("id", "parent")]


def write(owner_id: int, plans: list[Plan]) -> None:
    if plans:
        quota.check(owner_id, sum(map(_size, plans)))
    together: list[Plan] = []
    for plan in plans:
        plan.conversation.copied_size += _size(plan)
        _update_stored(owner_id, plan)
        if len(plan.added) > MOST_ROWS or _size(plan) > MOST_BYTES:
            _write_in_steps(owner_id, plan)
        else:
            together.append(plan)
    if together:
        _write_together(owner_id, together)


def _size(plan: Plan) -> int:
    return sum(ROW_SIZE + row.size for row in [*plan.added, *plan.grown])


def _write_together(owner_id: int, plans: list[Plan]) -> None:
    rows = [row for plan in plans for row in plan.added]
    values = _values(rows)
    with transaction.atomic():
        _number(rows)
        new = [plan.conversation for plan in plans if plan.is_new]
        for plan in plans:
            if plan.is_new and plan.leaf:
                plan.conversation.leaf_id = plan.leaf.pk
        Conversation.objects.bulk_create(new)
        search.index_titles(new)
        _insert(owner_id, rows, values)
        for plan in plans:
            if not plan.is_new:
                _finish(plan)


def _write_in_steps(owner_id: int, plan: Plan) -> None:
    """Writes a long conversation. It counts as deleted until whole, so a crash leaves no half."""
    conversation = plan.conversation
    key = conversation.import_key
    if plan.is_new:
        conversation.import_key, conversation.deleted_at = "", timezone.now() + HIDDEN_FOR
        conversation.save(force_insert=True)
    try:
        for chunk in in_batches((row, row.size) for row in plan.added):
            values = _values(chunk)
            with transaction.atomic():
                _number(chunk)
                _insert(owner_id, chunk, values)
        with transaction.atomic():
            _finish(plan)
            if plan.is_new:
                conversation.import_key, conversation.deleted_at = key, None
                conversation.save(update_fields=["import_key", "deleted_at"])
                search.index_title(conversation)
    except BaseException:
        if plan.is_new:
            deletion.erase_idle(Conversation.objects.filter(pk=conversation.pk))
        raise


def _values(rows: list[Row]) -> list[list[Any]]:
    """Prepares column values. `bulk_create` takes twice as long, with the database locked."""
    database = connections[DEFAULT_DB_ALIAS]
    defaults = [(field, field.get_default()) for field in FIELDS]
    usual = [(field, value, field.get_db_prep_save(value, database)) for field, value in defaults]
    return [
        [
            prepared
            if (value := getattr(row.message, field.attname)) == default
            else field.get_db_prep_save(value, database)
            for field, default, prepared in usual
        ]
        for row in rows
    ]


def _number(rows: list[Row]) -> None:
    for row, pk in zip(rows, _free_ids(len(rows)), strict=True):
        row.message.pk = pk
        for repair in row.repairs:
            repair.message_id = pk


def _insert(owner_id: int, rows: list[Row], values: list[list[Any]]) -> None:
    columns = ["id", "parent_id", *(connection.ops.quote_name(str(f.column)) for f in FIELDS)]
    marks = ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {Message._meta.db_table} ({', '.join(columns)}) VALUES ({marks})",
            [
                [row.pk, row.parent.pk if row.parent else None, *own]
                for row, own in zip(rows, values, strict=True)
            ],
        )
    Repair.objects.bulk_create(repair for row in rows for repair in row.repairs)
    link = Message.files.through
    link.objects.bulk_create(
        link(message_id=row.pk, attachment_id=file.pk) for row in rows for file in row.files
    )
    search.index_messages(owner_id, [row.message for row in rows])


def _free_ids(count: int) -> list[int]:
    """Reserves ids, so that parents and their children can be inserted in one statement."""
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


def _update_stored(owner_id: int, plan: Plan) -> None:
    """Rewrites or retires stored replies that have grown. Each change is whole by itself."""
    for grown in in_batches((row, REWRITE_COST + row.size) for row in plan.grown):
        with transaction.atomic():
            for row in grown:
                _rewrite(owner_id, row)
    for superseded in in_batches((old, old.stamp.size) for old in plan.superseded):
        with transaction.atomic():
            for old in superseded:
                stamp = old.stamp._replace(identity=fingerprint(str(old.stamp)))
                Message.objects.filter(pk=old.pk).update(import_key=str(stamp))


def _finish(plan: Plan) -> None:
    conversation = plan.conversation
    if plan.leaf:
        # Only if the person has not moved on since the plan was made.
        unmoved = Conversation.objects.filter(pk=conversation.pk, leaf_id=conversation.leaf_id)
        unmoved.update(leaf_id=plan.leaf.pk, updated_at=conversation.updated_at)
    if not plan.is_new:
        conversation.save(update_fields=["copied_size"])
        events.conversation_changed(conversation.pk)


def _rewrite(owner_id: int, row: Row) -> None:
    """Replaces an imported message that the other tool added to. Nothing made here rests on it."""
    message = row.message
    fields = {name: getattr(message, name) for name in REWRITTEN}
    Message.objects.filter(pk=row.pk).update(
        **fields, html="", html_version=0, revision=F("revision") + 1
    )
    attachments.release(Attachment.objects.filter(messages=row.pk))
    message.files.set(row.files)
    message.repairs.all().delete()
    for repair in row.repairs:
        repair.message_id = row.pk
    Repair.objects.bulk_create(row.repairs)
    search.index_messages(owner_id, [message])

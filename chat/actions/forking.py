"""Copying a branch into a conversation of its own."""

from datetime import timedelta
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Length
from django.utils import timezone

from chat import access, events, search
from chat.attachments import quota
from chat.conversations import tree
from chat.database import in_batches
from chat.models import Conversation, Message, Repair
from chat.models.conversations import TITLE_LENGTH
from chat.refusal import Refusal
from chat.replies import store

# The copy counts as deleted until it is whole, so one that a crash cut short is erased.
LONGEST_COPY = timedelta(hours=1)


def fork(user_id: int, conversation_id: UUID, message_id: int) -> Conversation:
    """Copy the branch up to a message, with all that its requests depend on."""
    original = access.conversation(user_id, conversation_id)
    _refuse_running(access.message(original, message_id))
    sizes = tree.ancestry(message_id).values_list("position", "pk", Length("blocks"))
    copied_size = sum(size for _, _, size in sizes)
    quota.check(user_id, copied_size)
    copy = _hidden_copy(user_id, conversation_id, copied_size)
    last = None
    for ids in in_batches((pk, size) for _, pk, size in sorted(sizes)):
        last = _copy_messages(ids, copy)
    with transaction.atomic():
        access.conversation(user_id, conversation_id, lock=True)  # It may have been deleted since.
        copy.remote_files.add(*original.remote_files.all())
        copy.leaf_id, copy.deleted_at = last, None
        copy.save(update_fields=["leaf", "deleted_at"])
        if not copy.is_temporary:
            search.index_title(copy)
            events.list_changed(user_id)
    return copy


def _refuse_running(message: Message) -> None:
    if message.state == Message.State.RUNNING:
        raise Refusal("Wait for this reply to end before forking from it.")
    if message.state == Message.State.WAITING:  # Its calls could then run once in each.
        raise Refusal("Allow or deny this reply’s calls before forking from it.")


def _hidden_copy(user_id: int, conversation_id: UUID, copied_size: int) -> Conversation:
    copy = access.conversation(user_id, conversation_id)
    copy.pk, copy.leaf_id, copy.import_key = uuid4(), None, ""
    copy.is_pinned = copy.is_archived = False
    copy.copied_size = copied_size
    copy.title, copy.has_final_title = f"Fork of {copy.title}"[:TITLE_LENGTH], True
    copy.created_at = copy.updated_at = timezone.now()
    copy.deleted_at = copy.created_at + LONGEST_COPY
    copy.save(force_insert=True)
    return copy


def _copy_messages(ids: list[int], copy: Conversation) -> int:
    """Append copies of these messages. Returns the id of the last."""
    originals = Message.objects.in_bulk(ids)
    if len(originals) < len(ids):
        raise Refusal("The conversation was deleted while it was being forked.")
    messages = [originals[pk] for pk in ids]
    for message in messages:
        _refuse_running(message)
        message.pk, message.parent_id, message.send_id = None, None, None
        message.conversation = copy
    link = Message.files.through
    with transaction.atomic():
        Message.objects.bulk_create(messages)
        before = copy.messages.filter(position=OuterRef("position") - 1)
        added = copy.messages.filter(position__gte=messages[0].position)
        added.update(parent_id=Subquery(before.values("pk")))
        repairs = Repair.objects.filter(message__in=ids)
        store.carry_over([(repair, originals[repair.message_id].pk) for repair in repairs])
        links = link.objects.filter(message__in=ids).values_list("message_id", "attachment_id")
        link.objects.bulk_create(
            link(message_id=originals[pk].pk, attachment_id=file) for pk, file in links
        )
        if not copy.is_temporary:
            search.index_messages(copy.owner_id, messages)
    return messages[-1].pk

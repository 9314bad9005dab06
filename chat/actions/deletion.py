"""Deleting hides a conversation at once. Erasing, a minute later, removes it for good."""

import time
from datetime import timedelta
from uuid import UUID

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from chat import access, attachments, events
from chat.models import Attachment, Conversation, Erasure, Message

UNDO_PERIOD = timedelta(minutes=1)
# Rows to a transaction, and seconds between two, so that other people's writes never wait long.
BATCH = 1000
PAUSE = 0.03
STOP_WAIT = 5


@transaction.atomic
def delete_conversation(user_id: int, conversation_id: UUID) -> None:
    conversation = access.conversation(user_id, conversation_id, lock=True)
    conversation.deleted_at = timezone.now()
    conversation.save(update_fields=["deleted_at"])
    events.stop_reply(conversation_id)
    _announce(user_id, conversation_id)


@transaction.atomic
def undo_delete(user_id: int, conversation_id: UUID) -> None:
    conversation = access.deleted_conversation(user_id, conversation_id)
    Conversation.objects.filter(pk=conversation.pk).update(deleted_at=None)
    _announce(user_id, conversation_id)


def erase_deleted() -> None:
    erase_idle(Conversation.objects.filter(deleted_at__lt=timezone.now() - UNDO_PERIOD))


def erase_idle(conversations: QuerySet[Conversation]) -> None:
    """A conversation with a running reply is left for a later round."""
    _erase(conversations.exclude(pk__in=_running_replies().values("conversation")))


def erase_user(user: User) -> None:
    """Remove an account and all that it holds. Best called outside a transaction."""
    user_id = user.pk
    conversations = Conversation.objects.filter(owner_id=user_id)
    with transaction.atomic():
        # Should the process die part-way, housekeeping erases the rest of the conversations.
        User.objects.filter(pk=user_id).update(is_active=False)
        conversations.update(deleted_at=timezone.now())
        events.signed_out(user_id, deactivated=True)
    _wait_for(_running_replies().filter(conversation__owner_id=user_id))
    _erase(conversations)
    with transaction.atomic():
        user.delete()
        attachments.remove_all_of(user_id)
        Erasure.objects.create()


def _running_replies() -> QuerySet[Message]:
    return Message.objects.filter(state=Message.State.RUNNING, lease_until__gt=timezone.now())


def _wait_for(replies: QuerySet[Message]) -> None:
    """Let stopped replies record what they cost. Inside a transaction, they have not been told."""
    deadline = time.monotonic() + STOP_WAIT
    while not connection.in_atomic_block and time.monotonic() < deadline and replies.exists():
        time.sleep(0.05)


def _erase(conversations: QuerySet[Conversation]) -> None:
    batch, rows = [], 0
    for pk, length in conversations.values_list("pk").annotate(Count("messages")):
        batch.append(pk)
        rows += 1 + length
        if rows >= BATCH:
            _erase_batch(conversations.filter(pk__in=batch))
            batch, rows = [], 0
            time.sleep(PAUSE)
    if batch:
        _erase_batch(conversations.filter(pk__in=batch))


@transaction.atomic
def _erase_batch(conversations: QuerySet[Conversation]) -> None:
    # Asked again under the lock: an undo or a new prompt may have come in since.
    owners = dict(conversations.select_for_update().values_list("pk", "owner"))
    attachments.release(Attachment.objects.filter(messages__conversation__in=owners))
    attachments.release(Attachment.objects.filter(queued_prompts__conversation__in=owners))
    Conversation.objects.filter(pk__in=owners).only("pk").delete()
    Erasure.objects.create()
    for conversation_id in owners:
        events.conversation_changed(conversation_id)
    for owner_id in set(owners.values()):
        events.list_changed(owner_id)


def _announce(user_id: int, conversation_id: UUID) -> None:
    events.conversation_changed(conversation_id)
    events.list_changed(user_id)

"""Read-only snapshots of a conversation, behind links that their owner can revoke."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db import transaction

from chat import access
from chat.claude.artifacts import changes_in
from chat.claude.blocks import attachments_of, text_of
from chat.conversations import tree
from chat.models import Conversation, Message, Share, SiteSettings
from chat.refusal import Refusal
from chat.rendering.body import render_copies

MOST_LINKS = 20  # For one conversation: each holds a copy of it.
LARGEST = 20_000_000  # Bytes. The copy is written, and read by each visit, in one piece.
BATCH = 25


def share(user_id: int, conversation_id: UUID, *, public: bool, thinking: bool) -> Share:
    conversation = access.conversation(user_id, conversation_id)
    if conversation.is_temporary:
        raise Refusal("A temporary chat can’t be shared.")
    if public and not SiteSettings.load().public_shares:
        raise Refusal("This site doesn’t allow public links.")
    if conversation.shares.count() >= MOST_LINKS:
        raise Refusal(f"A conversation can have {MOST_LINKS} links. Revoke one first.")
    turns, size = [], 0
    for batch in _batches(conversation):
        replies = {str(m.position): m.blocks for m in batch if m.role != Message.Role.USER}
        html = render_copies(replies, thinking=thinking, owner=user_id)
        turns += (new := [_turn(message, html) for message in batch])
        if (size := size + len(json.dumps(new))) > LARGEST:
            raise Refusal(
                f"This conversation is too long to share: a link holds {LARGEST // 10**6} MB. "
                "Export it instead."
            )
    if not turns:
        raise Refusal("There is nothing to share yet.")
    with transaction.atomic():
        return Share.objects.create(
            # Asked again: it may have been deleted while we rendered it.
            conversation=access.conversation(user_id, conversation_id, lock=True),
            title=conversation.title,
            is_public=public,
            shows_thinking=thinking,
            length=len(turns),
            turns=turns,
        )


def revoke(user_id: int, token: str) -> None:
    access.share(user_id, token).delete()


def _batches(conversation: Conversation) -> Iterator[list[Message]]:
    ended = tree.ancestry(conversation.leaf_id).exclude(state=Message.State.RUNNING)
    ids = list(ended.order_by("position").values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH):
        rows = Message.objects.filter(pk__in=ids[start : start + BATCH]).defer("html")
        shown = (m for m in rows if m.role != Message.Role.NOTE or any(changes_in(m.blocks)))
        yield sorted(shown, key=lambda message: message.position)


def _turn(message: Message, html: dict[str, str]) -> dict[str, Any]:
    if message.role == Message.Role.USER:
        names = [block.get("name") for block in attachments_of(message.blocks)]
        return {"is_prompt": True, "text": text_of(message.blocks, "\n\n"), "files": names}
    return {
        "html": html[str(message.position)],
        "model": message.model,
        "is_whole": message.state == Message.State.DONE,
        "changes": list(map(asdict, changes_in(message.blocks))),
    }

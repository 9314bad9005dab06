"""Read-only snapshots of a conversation, behind links that their owner can revoke."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.db import transaction

from chat import access
from chat.claude.artifacts import changes_in
from chat.claude.blocks import attachments_of, text_of
from chat.conversations import tree
from chat.models import Message, Share, SiteSettings
from chat.refusal import Refusal
from chat.rendering.body import render_body

MOST_LINKS = 20  # For one conversation: each holds a copy of it.


def share(user_id: int, conversation_id: UUID, *, public: bool, thinking: bool) -> Share:
    conversation = access.conversation(user_id, conversation_id)
    if conversation.is_temporary:
        raise Refusal("A temporary chat can’t be shared.")
    if public and not SiteSettings.load().public_shares:
        raise Refusal("This site doesn’t allow public links.")
    if conversation.shares.count() >= MOST_LINKS:
        raise Refusal(f"A conversation can have {MOST_LINKS} links. Revoke one first.")
    turns = [
        _turn(message, thinking, user_id)
        for message in tree.branch(conversation)
        if message.state != Message.State.RUNNING
        and (message.role != Message.Role.NOTE or any(changes_in(message.blocks)))
    ]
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


def _turn(message: Message, thinking: bool, user_id: int) -> dict[str, Any]:
    if message.role == Message.Role.USER:
        names = [block.get("name") for block in attachments_of(message.blocks)]
        return {"is_prompt": True, "text": text_of(message.blocks, "\n\n"), "files": names}
    html = render_body(
        message.blocks,
        thinking=thinking,
        interactive=False,
        key=str(message.position),
        owner=user_id,
    )
    return {
        "html": html,
        "model": message.model,
        "is_whole": message.state == Message.State.DONE,
        "changes": list(map(asdict, changes_in(message.blocks))),
    }

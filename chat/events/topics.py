"""The topics, and what synchronous code announces on them once its transaction commits."""

from functools import partial
from uuid import UUID

from django.db import transaction

from chat.events.hub import Event, hub


def conversation_topic(conversation_id: UUID) -> str:
    """For open pages: `changed`, `heading`, and each `frame` of a running reply."""
    return f"conversation.{conversation_id}"


def runner_topic(conversation_id: UUID) -> str:
    """For the runner of a reply, wherever it is: `stop` and `snapshot`."""
    return f"runner.{conversation_id}"


def user_topic(user_id: int) -> str:
    """For all of a person's pages and runners: `list`, `signed_out` and `deactivated`."""
    return f"user.{user_id}"


def announce(topic: str, event: Event) -> None:
    transaction.on_commit(partial(hub.publish_from_thread, topic, event))


def conversation_changed(conversation_id: UUID) -> None:
    announce(conversation_topic(conversation_id), Event("changed"))


def heading_changed(conversation_id: UUID) -> None:
    """Announce that a conversation's title or cost changed, and none of its messages."""
    announce(conversation_topic(conversation_id), Event("heading"))


def list_changed(user_id: int) -> None:
    announce(user_topic(user_id), Event("list"))


def stop_reply(conversation_id: UUID) -> None:
    announce(runner_topic(conversation_id), Event("stop"))


def signed_out(user_id: int, *, deactivated: bool = False) -> None:
    """Have a person's sockets check their sessions. Deactivation also stops their replies."""
    announce(user_topic(user_id), Event("deactivated" if deactivated else "signed_out"))

"""Events for whoever is watching. The database is the truth; these only say where to look."""

from chat.events.hub import Event, Listener, hub
from chat.events.topics import (
    announce,
    conversation_changed,
    conversation_topic,
    heading_changed,
    list_changed,
    runner_topic,
    signed_out,
    stop_reply,
    user_topic,
)

__all__ = [
    "Event",
    "Listener",
    "announce",
    "conversation_changed",
    "conversation_topic",
    "heading_changed",
    "hub",
    "list_changed",
    "runner_topic",
    "signed_out",
    "stop_reply",
    "user_topic",
]

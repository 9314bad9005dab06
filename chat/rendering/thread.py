"""What a chat page shows. A page load asks for all of it, and a socket for what has changed."""

from collections.abc import Mapping
from typing import Any

from chat import tools, usage
from chat.claude.blocks import attachments_of, text_of
from chat.connections import Connection
from chat.conversations.in_view import PAGE, read_view
from chat.models import Conversation
from chat.rendering.messages import render_messages


def thread_state(
    conversation: Conversation, first: int | None = None, shown: Mapping[int, str] = {}
) -> dict[str, Any]:
    """`shown` holds the stamps of the messages that the page has, from position `first` on."""
    view = read_view(conversation, first, most=len(shown) + PAGE)
    changed = [place for place in view.places if shown.get(place.id) != place.stamp]
    queue = [
        {
            "id": str(queued.send_id),
            "text": text_of(queued.blocks),
            "files": [{**file, "url": ""} for file in attachments_of(queued.blocks)],
        }
        for queued in (conversation.queue.all() if view.running else [])
    ]
    return {
        "id": str(conversation.pk),
        "url": conversation.get_absolute_url(),
        **heading(conversation, is_running=bool(view.running)),
        "stamps": [(place.id, place.stamp) for place in view.places],
        "html": render_messages(conversation, view, changed),
        "first": view.places[0].position if view.places else 0,
        "older": view.has_older,
        "newer": view.has_newer,
        "running": view.running,
        "queue": queue,
        "tokens": view.context_tokens,
    }


def heading(conversation: Conversation, *, is_running: bool) -> dict[str, Any]:
    state = {
        "title": conversation.title,
        "model": conversation.model,
        "effort": conversation.effort,
        "tools": conversation.tools,
        "pinned": conversation.is_pinned,
        "archived": conversation.is_archived,
    }
    if not is_running:  # Nothing is spent until the reply ends, and its start is urgent.
        total = usage.conversation_total(conversation.pk)
        state["cost"] = usage.dollars(total) if total else ""
    return state


def catalog(connection: Connection) -> dict[str, Any]:
    """What the pickers offer."""
    servers = tools.mcp_servers()
    models = connection.models or ([connection.default_model()] if connection.listed_at else [])
    offered = {model.id: tools.offered(connection.site, model, servers) for model in models}
    return {
        "default": connection.default_model().id if models else "",
        "models": [
            {
                "id": model.id,
                "name": model.name,
                "window": model.context_window,
                "efforts": model.efforts,
                "tools": [tool.key for tool in offered[model.id]],
            }
            for model in models
        ],
        "tools": {tool.key: (tool.label, tool.hint) for some in offered.values() for tool in some},
    }

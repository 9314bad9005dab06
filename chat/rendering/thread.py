"""What a chat page shows. A page load asks for all of it, and a socket for what has changed."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from django.utils.safestring import SafeString

from chat import usage
from chat.claude.blocks import attachments_of, text_of
from chat.conversations.in_view import PAGE, read_view
from chat.models import Conversation
from chat.rendering.body import release_database_unless_done, text_only
from chat.rendering.messages import render_messages
from chat.rendering.pending import PLACEHOLDER, PendingBody, save_bodies

PAGE_WAIT = 1.5  # Seconds for which a page load waits for replies to be rendered.


def thread_state(conversation: Conversation) -> dict[str, Any]:
    """Returns the state for a page load. A reply that is slow to render is text at first."""
    state, pending = read_thread(conversation)
    deadline, late = time.monotonic() + PAGE_WAIT, set[int]()
    for pk, body in reversed(pending.items()):  # The reader starts at the end.
        future = body.render()
        if not late:
            release_database_unless_done(future)
        try:
            _fill_in(state, pk, future.result(deadline - time.monotonic()))
        except TimeoutError:
            future.cancel()
            late.add(pk)
            _fill_in(state, pk, text_only(body.message.blocks, "Formatting this reply…"))
    if pending:
        save_bodies(pending.values())
    state["stamps"] = [(pk, "" if pk in late else stamp) for pk, stamp in state["stamps"]]
    return state


async def render_pending(state: dict[str, Any], pending: Mapping[int, PendingBody]) -> None:
    """Renders the bodies into a socket's state, however long it takes, without holding a thread."""
    for pk, body in pending.items():
        _fill_in(state, pk, await asyncio.wrap_future(body.render()))


def _fill_in(state: dict[str, Any], pk: int, body: str) -> None:
    state["html"][pk] = SafeString(state["html"][pk].replace(PLACEHOLDER, body, 1))


def read_thread(
    conversation: Conversation, first: int | None = None, shown: Mapping[int, str] = {}
) -> tuple[dict[str, Any], dict[int, PendingBody]]:
    """Returns the page's state, and the bodies that are still to be rendered into it.

    `shown` holds the stamps of the messages that the page has, from position `first` on.
    """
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
    html, pending = render_messages(conversation, view, changed)
    state = {
        "id": str(conversation.pk),
        "url": conversation.get_absolute_url(),
        **heading(conversation, is_running=bool(view.running)),
        "stamps": [(place.id, place.stamp) for place in view.places],
        "html": html,
        "first": view.places[0].position if view.places else 0,
        "older": view.has_older,
        "newer": view.has_newer,
        "running": view.running,
        "queue": queue,
        "tokens": view.context_tokens,
    }
    return state, pending


def heading(conversation: Conversation, *, is_running: bool) -> dict[str, Any]:
    state = {
        "title": conversation.title,
        "model": conversation.model,
        "connection": conversation.connection_id,
        "effort": conversation.effort,
        "tools": conversation.tools,
        "pinned": conversation.is_pinned,
        "archived": conversation.is_archived,
    }
    if not is_running:  # Nothing is spent until the reply ends, and its start is urgent.
        total = usage.conversation_total(conversation.pk)
        state["cost"] = usage.dollars(total) if total else ""
        state["cents"] = usage.cents(total) if total else ""
    return state

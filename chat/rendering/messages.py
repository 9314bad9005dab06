"""A stored message as HTML: the same for a page load and for a socket."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.template.loader import get_template
from django.utils import timezone
from django.utils.safestring import SafeString
from django.utils.timesince import timeuntil

from chat import usage
from chat.claude.blocks import attachments_of, is_thinking, storable, text_of
from chat.claude.rounds import open_calls
from chat.conversations.continuing import can_continue_later
from chat.conversations.in_view import Place, View
from chat.conversations.notices import is_routine, worded
from chat.models import Conversation, Message, Repair
from chat.rendering import wording
from chat.rendering.files_read import files_read
from chat.rendering.pending import PLACEHOLDER, PendingBody, pending_body
from chat.tools import memory

LONG_PROMPT = 1500  # Characters; a longer one scrolls inside itself.
State = Message.State


@dataclass(frozen=True)
class Button:
    offer: str
    label: str


@dataclass(frozen=True)
class Ending:
    """How a reply fell short: an error card, or a quiet line."""

    title: str
    is_error: bool
    buttons: list[Button]
    explanation: str = ""
    files: Sequence[str] = ()
    api: dict[str, Any] | None = None


def render_messages(
    conversation: Conversation, view: View, places: Sequence[Place]
) -> tuple[dict[int, SafeString], dict[int, PendingBody]]:
    """Returns each message's HTML, and the bodies for which that holds only a placeholder."""
    messages = Message.objects.in_bulk([place.id for place in places])
    html, pending = {}, {}
    for place in places:
        if message := messages.get(place.id):
            if body := pending_body(message, conversation.owner_id):
                pending[place.id], message.html = body, PLACEHOLDER
            html[place.id] = _render(conversation, message, place, view.repairs[place.id])
    return html, pending


def _render(
    conversation: Conversation, message: Message, place: Place, repairs: list[Repair]
) -> SafeString:
    index = place.versions.index(place.id)
    # What is left out of an unfinished reply as a matter of course is no repair, so it is quiet.
    asides = [notice for notice in message.notices if is_routine(notice)]
    notices = [notice for notice in message.notices if notice not in asides]
    if place.ends_import:
        notices.append({"kind": "imported", "source": conversation.imported_from})
    context = {
        "message": message,
        "place": place,
        "notices": list(map(worded, notices)),
        "asides": list(map(worded, asides)),
        "version": index + 1,
        "previous": place.versions[index - 1] if index else None,
        "next": place.versions[index + 1] if index + 1 < len(place.versions) else None,
    }
    if message.role == Message.Role.USER:
        text = text_of(message.blocks, "\n\n")
        template = "chat/prompt.html"
        context |= {
            "text": text,
            "is_long": len(text) > LONG_PROMPT or text.count("\n") > 20,
            "files": attachments_of(message.blocks),
        }
    else:
        template = "chat/reply.html" if message.role == Message.Role.ASSISTANT else "chat/note.html"
        context |= {
            "body": SafeString(
                message.html if message.blocks and message.state != State.RUNNING else ""
            ),
            "files_read": files_read(message),
            "approvals": _approvals(message) if place.is_last else [],
            "memory_changes": memory.is_used_in(message.blocks) and message.memory_changes.all(),
            "has_text": bool(text_of(message.blocks).strip()),
            "repairs": [(wording.repair_note(r.remedy), r.remedy.summary) for r in repairs],
            "is_thinking_unsent": place.is_thinking_unsent
            and any(map(is_thinking, message.blocks)),
            "ending": _ending(message, is_last=place.is_last),
            "cost": usage.dollars(message.usage) if message.usage else "",
            "cents": usage.cents(message.usage) if message.usage else "",
        }
    return SafeString(storable(get_template(template).render(context)))


def _approvals(message: Message) -> list[dict[str, Any]]:
    calls = open_calls(message.blocks) if message.state == State.WAITING else []
    return [
        message.approvals[call["id"]] | {"call_id": call["id"], "input": _exactly(call["input"])}
        for call in calls
        if call["id"] in message.approvals
    ]


def _exactly(value: object) -> str:
    """Return JSON in which the characters that hide or reorder text are spelled out."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    hidden = {ord(c): json.dumps(c)[1:-1] for c in set(text) if not c.isprintable() and c != "\n"}
    return text.translate(hidden)


def _ending(message: Message, *, is_last: bool) -> Ending | None:
    """Return the card or line that ends a reply, if it needs one.

    Once the conversation has moved on from a reply, only its Continue button stays.
    """

    def buttons(offers: Sequence[str], names: list[str]) -> list[Button]:
        if not is_last:
            stays = "continue" in offers and not message.is_imported and can_continue_later(message)
            offers = ["continue"] if stays else []
        return [Button(offer, wording.button(offer, names)) for offer in offers]

    if failure := message.failure:
        title, explanation = wording.CARDS.get(failure["cause"], wording.CARDS["internal"])
        if seconds := (failure["diagnosis"] or {}).get("retry_after"):
            now = timezone.now()
            wait = timeuntil(now + timedelta(seconds=min(seconds, 10**8) + 59), now)
            explanation = f"It asked for a wait of {wait}. Retry after that."
        sentences = [failure["detail"] or wording.reason(failure), explanation]
        if "model" in failure["offers"]:  # The detail is then about the button.
            sentences.reverse()
        lists_files = "attachments" in failure["offers"] and len(failure["names"]) > 1
        return Ending(
            title,
            is_error=True,
            buttons=buttons(failure["offers"], failure["names"]),
            explanation=" ".join(filter(None, sentences)),
            files=failure["names"] if lists_files else (),
            api=failure["diagnosis"],
        )
    is_done = message.state == State.DONE
    if (how := message.stop_reason if is_done else message.state) not in wording.ENDINGS:
        return None
    if how == "tool_use" and not is_last:  # The call has had its answer.
        return None
    if message.is_imported:
        return Ending("This reply was left unfinished.", False, buttons(["continue"], []))
    if message.role == Message.Role.NOTE:
        return Ending("The summary was not finished.", False, buttons(["retry"], []))
    offers = ["continue"] if is_done or text_of(message.blocks).strip() else []
    return Ending(wording.ENDINGS[how], False, buttons(offers + ["retry"] * (not is_done), []))

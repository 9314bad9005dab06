"""Reading and growing a conversation's tree of messages."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Length
from django.utils import timezone

from chat.claude.turns import Kind, Remedy, Turn, covered
from chat.models import Conversation, Message, Repair

PAGE = 30  # Messages shown at first, and added by each step back or forward.
FEWEST_SHOWN = 8
OPENING_SIZE = 24_000  # Characters of rendered replies.
ANCESTRY = """
    WITH RECURSIVE ancestry(id, parent_id) AS (
        SELECT id, parent_id FROM chat_message WHERE id = %s
        UNION ALL
        SELECT m.id, m.parent_id FROM chat_message m JOIN ancestry a ON m.id = a.parent_id
    ) SELECT id FROM ancestry
"""


def ancestry(message_id: int | None) -> QuerySet[Message]:
    """A message and everything before it, from the root on."""
    return Message.objects.filter(pk__in=RawSQL(ANCESTRY, [message_id]))


def branch(conversation: Conversation) -> list[Message]:
    # Sorted here, because the database would copy every block to sort them.
    return sorted(ancestry(conversation.leaf_id), key=lambda message: message.position)


def turns(conversation: Conversation) -> list[Turn]:
    """The current branch, as requests are built from it."""
    fields = ("position", "role", "blocks", "state", "stop_reason", "is_imported", "container")
    rows = ancestry(conversation.leaf_id).values_list("pk", *fields, "context")
    found = {
        pk: Turn(position, role, blocks, state == "done", stop == "refusal", imported, box, context)
        for pk, position, role, blocks, state, stop, imported, box, context in rows
    }
    if len(found) > 1:
        repairs = Repair.objects.filter(message__conversation=conversation)
        for message_id, details in repairs.values_list("message_id", "details"):
            if message_id in found:
                found[message_id].remedies.append(Remedy.from_json(details))
    return sorted(found.values(), key=lambda turn: turn.position)


def add(conversation: Conversation, parent: Message | None, **fields: Any) -> Message:
    position = parent.position + 1 if parent else 0
    return Message.objects.create(
        conversation=conversation, parent=parent, position=position, **fields
    )


def leaf(conversation: Conversation) -> Message | None:
    """Also the running reply, if there is one: the branch stays put while a reply runs."""
    if conversation.leaf_id is None:
        return None
    return Message.objects.defer("html").get(pk=conversation.leaf_id)


def move_to(conversation: Conversation, message_id: int, *, touch: bool = True) -> None:
    conversation.leaf_id = message_id
    if touch:
        conversation.updated_at = timezone.now()
    conversation.save(update_fields=["leaf", "updated_at"])


def newest_leaf(message: Message) -> int:
    """The end of the branch through `message` that was added to last."""
    later = Message.objects.filter(
        conversation_id=message.conversation_id, position__gt=message.position
    )
    descendants, parents = {message.pk}, set()
    for pk, parent_id in later.order_by("position").values_list("pk", "parent_id"):
        if parent_id in descendants:
            descendants.add(pk)
            parents.add(parent_id)
    return max(descendants - parents)


class Place(NamedTuple):
    """Everything that decides how a message looks, apart from what never changes."""

    id: int
    position: int
    state: str
    revision: int
    versions: tuple[int, ...]  # Its siblings and itself, oldest first.
    is_last: bool
    is_thinking_unsent: bool
    is_unsent: bool  # A summary stands in for it, or it was cut.
    ends_import: bool

    @property
    def stamp(self) -> str:
        """Differs whenever a page that shows the message must draw it again."""
        flags = (self.is_last, self.is_thinking_unsent, self.is_unsent, self.ends_import)
        digits = "".join(str(int(flag)) for flag in flags)
        return f"{self.state}.{self.revision}.{len(self.versions)}.{digits}"


@dataclass
class Window:
    """The stretch of the current branch that a page shows."""

    places: list[Place]
    repairs: dict[int, list[Repair]]
    has_older: bool = False
    has_newer: bool = False
    running: int | None = None
    context_tokens: int = 0


def _opening(conversation: Conversation, end: int) -> int:
    """Where a page starts. A few long replies fill the screen as well as many short ones."""
    recent = conversation.messages.filter(position__range=(end - PAGE + 1, end))
    sizes: dict[int, int] = dict(recent.values_list("position", Length("html")))
    size = 0
    for position in sorted(sizes, reverse=True):
        size += sizes[position]
        if size > OPENING_SIZE and end - position >= FEWEST_SHOWN:
            return position + 1
    return min(sizes)


def window(conversation: Conversation, first: int | None = None, most: int = PAGE) -> Window:
    """Up to `most` messages from position `first` on, or else the end of the branch."""
    if conversation.leaf_id is None:
        return Window([], {})
    end = Message.objects.values_list("position", flat=True).get(pk=conversation.leaf_id)
    first = _opening(conversation, end) if first is None or first > end else first
    fields = ("parent_id", "position", "state", "revision", "is_imported", "context_tokens")
    # Positions after the window are read too: remedies decided there reach back into it.
    stretch = conversation.messages.filter(position__range=(first, end))
    rows = {row.pk: row for row in stretch.values_list("pk", *fields, named=True)}
    siblings = defaultdict(list)
    for pk in sorted(rows):
        siblings[rows[pk].parent_id].append(pk)
    path = [rows[conversation.leaf_id]]
    while path[-1].parent_id in rows:
        path.append(rows[path[-1].parent_id])
    path.reverse()

    repairs: dict[int, list[Repair]] = {row.pk: [] for row in path}
    decided = Repair.objects.filter(
        message__conversation=conversation, message__position__gte=first
    )
    for repair in decided:
        repairs.get(repair.message_id, []).append(repair)
    remedies = [repair.remedy for row in path for repair in repairs[row.pk]]
    positions = range(first, end + 1)
    no_thinking = covered((remedy.thinking for remedy in remedies), positions)
    unsent = covered((r.turns for r in remedies if r.kind in (Kind.SUMMARY, Kind.CUT)), positions)
    places = [
        Place(
            id=row.pk,
            position=row.position,
            state=row.state,
            revision=row.revision,
            versions=tuple(siblings[row.parent_id]),
            is_last=after is None,
            is_thinking_unsent=row.position in no_thinking or row.is_imported,
            is_unsent=row.position in unsent,
            ends_import=row.is_imported and not (after and after.is_imported),
        )
        for row, after in zip(path[:most], [*path[1:], None], strict=False)
    ]
    return Window(
        places,
        repairs,
        has_older=first > 0,
        has_newer=len(path) > most,
        running=path[-1].pk if path[-1].state == Message.State.RUNNING else None,
        context_tokens=next(filter(None, (row.context_tokens for row in reversed(path))), 0),
    )

"""A person's own edit of an artifact. It is a note on the branch, of which Claude is told."""

from uuid import UUID, uuid4

from django.db import transaction

from chat import access, events
from chat.actions.conversations import CHANGED, idle
from chat.attachments import quota
from chat.claude import artifacts
from chat.claude.blocks import storable
from chat.conversations import tree
from chat.models import Message
from chat.refusal import Refusal
from chat.rendering import diffs
from chat.replies import store
from chat.replies.artifacts import find

OUTDATED = (
    "This artifact has a newer version than the one you are editing, so nothing was saved. Copy "
    "your changes, and make them there."
)


def edit(user_id: int, conversation_id: UUID, key: str, text: str) -> str:
    """Save `text` as the successor of the version `key`. Returns the key of the one it is."""
    conversation = idle(access.conversation(user_id, conversation_id))
    found = find(conversation, key)
    version = found.version
    # Browsers send the line ends of a form as they please.
    text = storable(text).replace("\r\n", "\n")
    text = text.replace("\n", "\r\n") if "\r\n" in version.text else text
    if len(text) > artifacts.LONGEST:
        raise Refusal(f"An artifact can be at most {artifacts.LONGEST:,} characters long.")
    if not found.is_newest:
        if find(conversation, found.versions[-1].key).version.text == text:
            return found.versions[-1].key  # The same request again.
        raise Refusal(OUTDATED)
    if text == version.text:
        return key
    splices = list(map(list, diffs.splices(version.text, text, user_id)))
    size = sum(len(str(splice)) for splice in splices)
    quota.check(user_id, size)
    given = {"id": version.id, "title": version.title, "splices": splices}
    block = {"type": artifacts.HAND_EDIT, "id": uuid4().hex, "input": given}
    with transaction.atomic():
        locked = idle(access.conversation(user_id, conversation_id, lock=True))
        last = tree.leaf(locked)
        if not last or last.pk != conversation.leaf_id:
            raise Refusal(CHANGED)
        if last.state == Message.State.WAITING:
            raise Refusal("Allow or deny the last reply’s calls first.")
        note = tree.add(locked, last, role=Message.Role.NOTE, blocks=[block])
        locked.copied_size += size
        locked.save(update_fields=["copied_size"])
        tree.move_to(locked, note.pk)
        store.index(locked, note)
        events.conversation_changed(locked.pk)
    return artifacts.key_of(block)

"""Everything that a person has, as a zip that is made while it is sent.

It holds `threadmend.json`, a list of records that each carry the format's version, and the files
under their hashes. This is the only export with signatures in it.
"""

import json
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.db.models import Model
from django.utils import timezone

from chat import access, attachments
from chat.claude.blocks import attachments_of
from chat.conversations.notices import worded
from chat.imports.identity import Stamp, identity_of
from chat.imports.readers.threadmend import FORMAT, VERSION
from chat.json_fields import Json
from chat.models import Attachment, Conversation, Message, Preferences, Project, Repair, SavedPrompt

CHUNK = 256 * 1024
PREFERENCES = ("instructions", "theme", "tools", "strip_thinking_on_error")
FILE = ("name", "kind", "media_type", "sha256", "original_sha256", "note")
CONVERSATION = (
    *("title", "system", "instructions", "model", "effort", "tools", "is_pinned", "is_archived"),
    *("imported_from", "created_at", "updated_at"),
)
MESSAGE = (
    *("role", "state", "created_at", "model", "stop_reason", "blocks", "notices", "failure"),
    *("usage", "context"),
)
REPAIR = ("details", "cause", "asked_by", "api_error", "request_id", "created_at")


class _Outbox:
    """Where `zipfile` writes. It cannot seek here, so it never goes back to what was sent."""

    def __init__(self) -> None:
        self.held = bytearray()

    def write(self, data: bytes, /) -> int:
        self.held += data
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def take(self, at_least: int = CHUNK) -> Iterator[bytes]:
        if len(self.held) >= at_least:
            chunk, self.held = bytes(self.held), bytearray()
            yield chunk


def file_name() -> str:
    return f"threadmend-{timezone.localdate()}.zip"


def zip_chunks(user_id: int) -> Iterator[bytes]:
    outbox = _Outbox()
    hashes: set[str] = set()
    with zipfile.ZipFile(outbox, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        with archive.open("threadmend.json", "w", force_zip64=True) as listing:
            for index, fields in enumerate(_records(user_id, hashes)):
                line = json.dumps({"format": FORMAT, "version": VERSION} | fields, default=str)
                listing.write(f"{',' if index else '['}\n{line}".encode())
                yield from outbox.take()
            listing.write(b"\n]\n")
        for sha256 in sorted(hashes):
            with suppress(FileNotFoundError):  # An import reports it as missing.
                content = attachments.read(user_id, sha256)
                archive.writestr(f"files/{sha256}", content, zipfile.ZIP_STORED)
            yield from outbox.take()
    yield from outbox.take(1)


def _records(user_id: int, hashes: set[str]) -> Iterator[Json]:
    """Adds to `hashes` the files that the records mention."""
    yield {
        "type": "account",
        "exported_at": timezone.now(),
        "preferences": _pick(Preferences.of(user_id), PREFERENCES),
        "saved_prompts": list(SavedPrompt.objects.filter(owner_id=user_id).values("name", "text")),
    }
    project_keys: dict[Any, str] = {}
    for project in Project.objects.filter(owner_id=user_id).prefetch_related("files"):
        project_keys[project.pk] = identity_of(project)
        files = [_pick(file, FILE) for file in project.files.all()]
        hashes.update(map(_hash_of, files))
        fields = _pick(project, ("name", "instructions", "created_at"))
        yield {"type": "project", "key": identity_of(project), **fields, "files": files}
    kept = access.conversations(user_id).filter(is_temporary=False).order_by("created_at")
    for pk in list(kept.values_list("pk", flat=True)):
        for conversation in kept.filter(pk=pk):  # Unless it has been deleted since.
            yield _conversation(conversation, hashes) | {
                "project": project_keys.get(conversation.project_id)
            }


def _conversation(conversation: Conversation, hashes: set[str]) -> Json:
    rows = conversation.messages.values("pk", "parent_id", "import_key", "generated", *MESSAGE)
    keys: dict[int | None, str | None] = {None: None}
    repairs = defaultdict(list)
    for repair in Repair.objects.filter(message__conversation=conversation):
        repairs[repair.message_id].append(_pick(repair, REPAIR))
    messages = []
    for row in sorted(rows, key=lambda row: row["pk"]):
        keys[row["pk"]] = Stamp.of_row(row["pk"], row["created_at"], row["import_key"]).identity
        generated = _generated(conversation.owner_id, row["generated"])
        prompt_files = attachments_of(row["blocks"]) if row["role"] == Message.Role.USER else []
        hashes.update(map(_hash_of, [*prompt_files, *generated.values()]))
        links = {"key": keys[row["pk"]], "parent": keys.get(row["parent_id"])}
        row["notices"] = list(map(worded, row["notices"]))
        more = {"generated": generated, "repairs": repairs[row["pk"]]}
        messages.append(links | {name: row[name] for name in MESSAGE} | more)
    return {
        "type": "conversation",
        "key": identity_of(conversation),
        **_pick(conversation, CONVERSATION),
        "leaf": keys.get(conversation.leaf_id),
        "messages": messages,
    }


def _generated(owner_id: int, ids: dict[str, str]) -> dict[str, Json]:
    if not ids:
        return {}
    owned = Attachment.objects.filter(owner_id=owner_id, pk__in=ids.values())
    files = {str(file.pk): _pick(file, FILE) for file in owned}
    return {file_id: files[pk] for file_id, pk in ids.items() if pk in files}


def _hash_of(file: Json) -> str:
    return str(file.get("original_sha256") or file["sha256"])


def _pick(row: Model, names: tuple[str, ...]) -> Json:
    return {name: getattr(row, name) for name in names}

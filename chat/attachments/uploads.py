"""From the bytes that arrived to a stored attachment."""

import contextlib
import re
import textwrap
from pathlib import PureWindowsPath

from django.db import transaction

from chat.attachments import storage, worker
from chat.attachments.conversion import Converted, as_other, text
from chat.attachments.conversion.formats import is_web_image, job_for
from chat.claude.blocks import storable, well_formed
from chat.models import Attachment
from chat.models.files import NAME_LENGTH, NOTE_LENGTH
from chat.refusal import Refusal

UPLOAD_LIMIT = 50 * 1024 * 1024
# Control characters, and those that could make "fdp.exe" read as "exe.pdf".
UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
LONGEST_SUFFIX = 12


def check_size(size: int) -> None:
    if size > UPLOAD_LIMIT:
        raise Refusal(f"This file is larger than the limit of {UPLOAD_LIMIT // 1024**2} MB.")


def store(owner_id: int, name: str, content: bytes) -> Attachment:
    """Raises `Refusal`, with the reason and the way out, for a file that Claude could not read."""
    check_size(len(content))
    job = job_for(name, content)
    is_light = job == "text" and text.is_utf8(content)
    converted = text.convert(content) if is_light else worker.run(owner_id, job, name, content)
    if converted.kind == Attachment.Kind.OTHER:
        raise Refusal("Claude cannot read this kind of file: it holds binary data.")
    # An image's original would keep the place and the time that converting took out.
    if converted.kind in (Attachment.Kind.TEXT, Attachment.Kind.PDF) and not converted.original:
        converted = converted._replace(original=content if content != converted.content else b"")
    return _keep(owner_id, name, converted)


def store_generated(owner_id: int, name: str, content: bytes) -> Attachment:
    """For what the sandbox made or an export holds: kept exactly, and never refused."""
    converted = as_other(content)
    if is_web_image(content):
        with contextlib.suppress(Refusal):
            converted = worker.run(owner_id, "preview", name, content)
    return _keep(owner_id, name, converted)


def _keep(owner_id: int, name: str, converted: Converted) -> Attachment:
    original = converted.original
    # Each upload has its own row, so deleting a conversation never takes a file from a draft.
    attachment = Attachment(
        owner_id=owner_id,
        name=_clean(name),
        kind=converted.kind,
        sha256=storage.digest(converted.content),
        media_type=converted.media_type,
        size=len(converted.content),
        pages=converted.pages,
        original_sha256=storage.digest(original) if original else "",
        note=textwrap.shorten(storable(converted.note), NOTE_LENGTH, placeholder="…"),
    )
    with transaction.atomic():
        storage.lock_files(owner_id)
        attachment.save(force_insert=True)
    storage.write(owner_id, attachment.sha256, converted.content, converted.preview)
    if original:
        storage.write(owner_id, attachment.original_sha256, original)
    return attachment


def _clean(name: str) -> str:
    name = re.split(r"[/\\]", UNPRINTABLE.sub("", well_formed(name)))[-1].strip() or "file"
    if len(name) <= NAME_LENGTH:
        return name
    suffix = PureWindowsPath(name).suffix[:LONGEST_SUFFIX]
    return f"{name[: NAME_LENGTH - len(suffix) - 1]}…{suffix}"

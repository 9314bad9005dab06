"""Files on their way into Claude's sandbox, and out of it."""

import asyncio
import logging
import mimetypes
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from chat import attachments
from chat.claude.blocks import Block
from chat.claude.catalog import Feature
from chat.claude.errors import ApiError
from chat.claude.history import History
from chat.claude.tools import tool_key
from chat.connections import client_for
from chat.conversations.notices import Notice, notice
from chat.database import in_thread
from chat.models import Attachment, RemoteFile
from chat.replies.broadcast import Broadcast
from chat.replies.inputs import ReplyInputs
from chat.replies.stopping import StopSignal

logger = logging.getLogger(__name__)

LARGEST_DOWNLOAD = 50_000_000
MOST_DOWNLOADS = 50
DOWNLOAD_WAIT = 120  # Seconds for all of a reply's files, during which it cannot end.


@dataclass
class Uploader:
    stop: StopSignal
    broadcast: Broadcast
    failed: dict[str, str] = field(default_factory=dict)  # The name for each content hash.

    @property
    def notices(self) -> list[Notice]:
        return [notice("upload_failed", name=name) for name in self.failed.values()]

    async def fill(self, inputs: ReplyInputs, history: History) -> dict[str, str]:
        """Hand over the files that the sandbox lacks. Returns the new id for each content hash."""
        uploads = {}
        for file in [file for file in _missing(history) if file["sha256"] not in self.failed]:
            self.broadcast.show_status(f"Handing {file['name']} to the sandbox…")
            try:
                with self.stop.allowed():
                    uploads[file["sha256"]] = await _upload(inputs, file)
            except (ApiError, FileNotFoundError):
                self.failed[file["sha256"]] = file["name"]
        return uploads


def _missing(history: History) -> list[Block]:
    if Feature.CODE_EXECUTION not in map(tool_key, history.active_tools):
        return []
    files = {file["sha256"]: file for _, file in history.attachments() if file["kind"] != "image"}
    return [file for sha256, file in files.items() if sha256 not in history.uploads]


async def _upload(inputs: ReplyInputs, file: Block) -> str:
    """Returns the file's id at the API. A spreadsheet goes as it was uploaded, not as its text."""
    sha256 = file.get("original_sha256") or file["sha256"]
    content = await in_thread(attachments.read, inputs.conversation.owner_id, sha256)
    media_type = mimetypes.guess_type(file["name"])[0] or file["media_type"]
    client = await client_for(inputs.connection.endpoint)
    file_id = await client.upload(file["name"], media_type, content)
    await in_thread(_remember, inputs, file_id)
    return file_id


async def download(
    inputs: ReplyInputs, message_id: int, blocks: list[Block]
) -> tuple[dict[str, str], list[Notice]]:
    """Keep the files that the sandbox made. Returns our id for each, and notices for the rest."""
    kept, lost = {}, 0
    deadline = time.monotonic() + DOWNLOAD_WAIT
    for number, file_id in enumerate(dict.fromkeys(_file_ids(blocks))):
        try:
            await in_thread(_remember, inputs, file_id)
            client = await client_for(inputs.connection.endpoint)
            limit = LARGEST_DOWNLOAD if number < MOST_DOWNLOADS else -1
            async with asyncio.timeout(deadline - time.monotonic()):
                made = await client.download(file_id, limit)
            if made.content is not None:
                owner_id = inputs.conversation.owner_id
                stored = await in_thread(_keep, owner_id, message_id, made.name, made.content)
                kept[file_id] = str(stored.pk)
        except Exception:
            # The reply itself must still be saved.
            logger.exception("A file from the sandbox could not be kept")
        lost += file_id not in kept
    limits = {"most": MOST_DOWNLOADS, "megabytes": LARGEST_DOWNLOAD // 1_000_000}
    return kept, [notice("downloads_failed", count=lost, **limits)] if lost else []


def _file_ids(blocks: list[Block]) -> Iterator[str]:
    for block in blocks:
        result: Any = block.get("content") if "tool_use_id" in block else None
        outputs = result.get("content") if isinstance(result, dict) else None
        for output in outputs if isinstance(outputs, list) else []:
            if isinstance(output, dict) and isinstance(output.get("file_id"), str):
                yield output["file_id"]


def _remember(inputs: ReplyInputs, file_id: str) -> None:
    """So that deleting the conversation deletes the copy at the API."""
    server = inputs.connection.endpoint.fingerprint
    with transaction.atomic():
        remote, _ = RemoteFile.objects.get_or_create({"server": server}, file_id=file_id)
        remote.conversations.add(inputs.conversation)


def _keep(owner_id: int, message_id: int, name: str, content: bytes) -> Attachment:
    stored = attachments.store_generated(owner_id, name, content)
    stored.messages.add(message_id)
    return stored

"""Files and containers: in memory, per account, and forgotten oldest first."""

import time
from dataclasses import dataclass, field

from .wire import ApiError, Json, new_id, timestamp

MAX_ITEMS = 1000
MAX_BYTES = 128 * 1024 * 1024


@dataclass
class File:
    metadata: Json
    content: bytes
    deadline: float


@dataclass
class Storage:
    files: dict[tuple[str, str], File] = field(default_factory=dict)
    containers: dict[tuple[str, str], None] = field(default_factory=dict)

    def add_file(
        self,
        account: str,
        name: str,
        mime_type: str,
        content: bytes,
        *,
        downloadable: bool = True,
        lifetime: int | None = None,
        file_id: str | None = None,
    ) -> Json:
        file_id = file_id or new_id("file")
        metadata = {
            "type": "file",
            "id": file_id,
            "filename": name,
            "mime_type": mime_type,
            "size_bytes": len(content),
            "created_at": timestamp(),
            "downloadable": downloadable,
            "expires_at": timestamp(lifetime) if lifetime else None,
        }
        deadline = time.monotonic() + (lifetime or float("inf"))
        self.files[account, file_id] = File(metadata, content, deadline)
        size = sum(len(file.content) for file in self.files.values())
        while len(self.files) > MAX_ITEMS or size > MAX_BYTES:
            size -= len(self.files.pop(next(iter(self.files))).content)
        return metadata

    def file(self, account: str, file_id: str) -> File:
        file = self.files.get((account, file_id))
        if file is None:
            raise ApiError(f"File not found: {file_id}", 404)
        if file.deadline < time.monotonic():
            raise ApiError(f"File has expired: {file_id}", 404, error_code="file_expired")
        return file

    def expire_files(self) -> None:
        for file in self.files.values():
            file.deadline = float("-inf")

    def open_container(self, account: str, container_id: str | None = None) -> Json:
        container_id = container_id or new_id("container")
        self.containers[account, container_id] = None
        if len(self.containers) > MAX_ITEMS:
            del self.containers[next(iter(self.containers))]
        return {"id": container_id, "expires_at": timestamp(3600)}

    def check_container(self, account: str, container_id: str | None) -> None:
        if container_id and (account, container_id) not in self.containers:
            raise ApiError(f"container: Container {container_id} has expired or was not found.")

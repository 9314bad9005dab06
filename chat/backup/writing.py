import base64
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from uuid import UUID
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from chat.backup.format import (
    BATCH,
    FILES,
    LEFT_OUT,
    MANIFEST,
    VERSION,
    Manifest,
    Table,
    latest,
    quoted,
    tables_after,
)
from chat.refusal import Refusal


def back_up(path: Path) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it."""
    _refuse_to_overwrite(path)
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=path.parent) as folder:
        draft = Path(folder) / "draft"
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                manifest = _write_site(archive)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return manifest


def _refuse_to_overwrite(path: Path) -> None:
    if not path.exists():
        return
    with suppress(BadZipFile, OSError), ZipFile(path) as archive:
        if MANIFEST in archive.namelist():
            return
    if not path.is_file() or path.stat().st_size:
        raise Refusal(f"{path} exists and is not a backup. Choose another name.")


def _write_site(archive: ZipFile) -> Manifest:
    with _snapshot():
        created_at = timezone.now().isoformat()
        loader = MigrationLoader(connection)
        applied = {key for key in loader.applied_migrations if key in loader.graph.nodes}
        if not applied:
            raise Refusal(
                f"There is no site to back up. Is it somewhere other than {settings.DATA_DIR}? "
                "Set THREADMEND_DATA_DIR and DATABASE_URL as they are for the server."
            )
        migrations = latest(loader, applied)
        tables = [table for table in tables_after(loader, migrations) if table.name not in LEFT_OUT]
        rows = {table.name: _write_table(archive, table) for table in tables}
    files = sum(_write_file(archive, name) for name in _stored_files())
    columns = {table.name: list(table.fields) for table in tables}
    manifest = Manifest(VERSION, created_at, migrations, columns, rows, files)
    archive.writestr(MANIFEST, json.dumps(asdict(manifest), indent=1))
    return manifest


@contextmanager
def _snapshot() -> Iterator[None]:
    """One view of every table, which holds up no writer."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                yield
            return
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take SQLite's write lock.
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _write_table(archive: ZipFile, table: Table) -> int:
    encode = json.JSONEncoder(separators=(",", ":"), default=_as_text).encode
    count = 0
    with (
        connection.chunked_cursor() as cursor,
        archive.open(table.member, "w", force_zip64=True) as member,
    ):
        cursor.execute(f"SELECT {quoted(table.fields)} FROM {quoted([table.name])}")
        while rows := cursor.fetchmany(BATCH):
            member.write("".join(f"{encode(row)}\n" for row in rows).encode())
            count += len(rows)
    return count


def _as_text(value: object) -> str:
    """As Django writes these to SQLite, which PostgreSQL reads too. Times are in UTC."""
    match value:
        case bytes() | memoryview():
            return base64.b64encode(value).decode()
        case UUID():
            return value.hex
        case datetime():
            return str(value.replace(tzinfo=None))
    return str(value)


def _stored_files(folder: str = "") -> Iterator[str]:
    try:
        folders, names = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    yield from (folder + name for name in names)
    for name in folders:
        yield from _stored_files(f"{folder}{name}/")


def _write_file(archive: ZipFile, name: str) -> bool:
    try:
        file = default_storage.open(name)
    except FileNotFoundError:
        return False  # Someone has just deleted it.
    # Most attachments are compressed already, and a bare `ZipInfo` stores them as they are.
    with file, archive.open(ZipInfo(FILES + name), "w", force_zip64=True) as member:
        shutil.copyfileobj(file, member)
    return True

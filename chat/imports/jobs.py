"""An import from the page. It runs in a child process, so the server's own work never waits."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.utils import timezone

from chat import events
from chat.claude.blocks import storable
from chat.imports.limits import MOST_MEMORY
from chat.imports.report import Report
from chat.models import ImportJob
from chat.phrases import printable
from chat.refusal import Refusal

State = ImportJob.State
HEARTBEAT = 10  # Seconds.
PROGRESS_EVERY = 0.5
LOST_AFTER = timedelta(minutes=2)
KEPT_FOR = timedelta(hours=1)
INTERRUPTED = (
    "The import was interrupted. The conversations that came in are whole: import the file again "
    "to get the rest."
)
TOO_LARGE = (
    "One conversation in it needs more memory than an import from this page may take. An "
    "administrator can import it with `threadmend import_chats`."
)

_places = threading.Semaphore(2)  # Further imports wait their turn.


def latest(user_id: int) -> ImportJob | None:
    job = ImportJob.objects.filter(owner_id=user_id).first()
    if job and job.state == State.RUNNING and job.seen_at < timezone.now() - LOST_AFTER:
        _end(job.pk, State.FAILED, error=INTERRUPTED)
        job.refresh_from_db()
    return job


def start(user_id: int, uploads: list[UploadedFile]) -> None:
    if not uploads:
        raise Refusal("Choose a file to import.")
    names = ", ".join(upload.name or "" for upload in uploads)
    remove_leftovers()
    dismiss(user_id)
    job, is_new = ImportJob.objects.get_or_create(
        owner_id=user_id, defaults={"name": printable(names, 200)}
    )
    if not is_new:
        raise Refusal("Your last import is still running. Wait for it to finish.")
    try:
        for number, upload in enumerate(uploads):
            _keep_upload(_folder(job.pk) / f"{number:04}", upload)
    except OSError:
        _end(job.pk, State.FAILED, error="The server could not store the file. Is its disk full?")
    else:
        _launch(job.pk, user_id)


def _keep_upload(folder: Path, upload: UploadedFile) -> None:
    folder.mkdir(mode=0o700, parents=True)
    name = printable(upload.name or "").encode()[-200:].decode(errors="ignore")
    with (folder / (name or "file")).open("wb") as copy:
        shutil.copyfileobj(upload, copy)


def pick_account(user_id: int, account: str) -> None:
    choosing = ImportJob.objects.filter(owner_id=user_id, state=State.CHOOSING)
    job = choosing.first()
    if not job or account not in dict(job.accounts):
        raise Refusal("Pick one of the export’s accounts.")
    if choosing.update(state=State.RUNNING, account=account, seen_at=timezone.now()):
        _launch(job.pk, user_id)


def dismiss(user_id: int) -> None:
    """Forget the last import, unless it is running."""
    job = latest(user_id)
    if job and job.state != State.RUNNING:
        shutil.rmtree(_folder(job.pk), ignore_errors=True)
        job.delete()


def remove_leftovers() -> None:
    """Deletes uploads whose account was never picked, or whose import died with the server."""
    folders = list(_uploads().glob("*"))
    in_use = ImportJob.objects.filter(state__in=(State.RUNNING, State.CHOOSING))
    abandoned = in_use.filter(seen_at__lt=timezone.now() - KEPT_FOR)
    if abandoned.exists():
        abandoned.update(state=State.FAILED, error=INTERRUPTED, accounts=[])
    for folder in set(folders) - set(map(_folder, in_use.values_list("pk", flat=True))):
        shutil.rmtree(folder, ignore_errors=True)


def _uploads() -> Path:
    return Path(settings.DATA_DIR, "imports")


def _folder(job_id: UUID) -> Path:
    return _uploads() / str(job_id)


def _running(job_id: UUID) -> QuerySet[ImportJob]:
    return ImportJob.objects.filter(pk=job_id, state=State.RUNNING)


def _end(job_id: UUID, state: str, **fields: Any) -> None:
    ended = _running(job_id).update(state=state, seen_at=timezone.now(), **fields)
    if ended and state != State.CHOOSING:
        shutil.rmtree(_folder(job_id), ignore_errors=True)


def _launch(job_id: UUID, user_id: int) -> None:
    threading.Thread(target=_supervise, args=(job_id, user_id), name="import", daemon=True).start()


def _supervise(job_id: UUID, user_id: int) -> None:
    while not _places.acquire(timeout=HEARTBEAT):
        _beat(job_id)
    try:
        command = [sys.executable, "-P", "-m", "django", "import_chats", "--job", str(job_id)]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL) as child:
            while child.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(HEARTBEAT)
                _beat(job_id)
    finally:
        _places.release()
        _end(job_id, State.FAILED, error=INTERRUPTED)  # Unless the child has said how it ended.
        events.list_changed(user_id)  # The child cannot reach this process's sockets.
        connection.close()


def _beat(job_id: UUID) -> None:
    with suppress(DatabaseError):
        _running(job_id).update(seen_at=timezone.now())
    connection.close()


def run(job_id: UUID) -> None:
    """Runs the import. This is the child process's whole work."""
    from chat.imports.accounts import SeveralAccounts
    from chat.imports.importing import import_files

    with suppress(ImportError, ValueError):  # Windows has no such limit, and it may be lower.
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, hard))
    job = _running(job_id).get()
    told_at = 0.0

    def tell(share: float, report: Report) -> None:
        nonlocal told_at
        if time.monotonic() - told_at > PROGRESS_EVERY:
            told_at = time.monotonic()
            progress = {"percent": int(share * 100), "report": report.to_json()}
            if not _running(job_id).update(seen_at=timezone.now(), **progress):
                raise Refusal(INTERRUPTED)

    paths = sorted(_folder(job_id).glob("*/*"))
    try:
        report = import_files(job.owner_id, paths, account=job.account, on_progress=tell)
    except SeveralAccounts as several:
        accounts = [(storable(account.id), str(account)) for account in several.accounts]
        _end(job_id, State.CHOOSING, accounts=accounts, error=str(several))
    except Refusal as refusal:
        _end(job_id, State.FAILED, error=str(refusal))
    except MemoryError as error:
        error.__traceback__ = None  # Its frames hold on to the memory.
        _end(job_id, State.FAILED, error=TOO_LARGE)
    else:
        _end(job_id, State.DONE, report=report.to_json())

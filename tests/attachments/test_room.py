"""The storage quota, a full disk, and one member's share of the conversions."""

import errno
import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.db import OperationalError
from django.test import Client
from django.utils import timezone

from chat import attachments
from chat.actions import forking
from chat.attachments import disk as disks
from chat.attachments import quota, worker
from chat.imports.importing import import_files
from chat.models import Attachment, Conversation, SiteSettings
from tests.attachments import made_files

KB = 1024


@pytest.fixture
def small_quota(db):
    SiteSettings.objects.update_or_create(pk=1, defaults={"storage_quota": 20 / KB**2})


def test_an_upload_past_the_quota_is_refused_until_the_administrator_raises_it(
    small_quota, upload, owner, stranger, administrator, disk
):
    assert upload("a.txt", b"a" * 15 * KB).status_code == 201
    assert upload("the same.txt", b"a" * 15 * KB).status_code == 201
    refused = upload("b.txt", b"b" * 15 * KB)
    assert refused.status_code == 507
    assert "you use 15.0\xa0KB of 20.0\xa0KB" in refused.json()["error"]
    assert len(disk()) == 1
    attachments.store(stranger.pk, "b.txt", b"b" * 15 * KB)
    admin = Client()
    admin.force_login(administrator)
    assert "15.0\xa0KB of 20.0\xa0KB" in admin.get("/admin/auth/user/").text
    fields = {"username": owner.username, "is_active": "on", "storage_quota": "0.5"}
    admin.post(f"/admin/auth/user/{owner.pk}/change/", fields)
    assert upload("b.txt", b"b" * 15 * KB).status_code == 201


def test_an_original_and_a_generated_file_count_too(small_quota, upload, owner):
    assert upload("short.docx", made_files.word("Hello")).status_code == 507
    with pytest.raises(attachments.NoRoom):
        attachments.store_generated(owner.pk, "out.bin", bytes(21 * KB))


def test_imports_and_forks_count_too(small_quota, owner, tmp_path):
    def bring(letter):
        path = tmp_path / f"{letter}.json"
        path.write_text(json.dumps({"messages": [{"role": "user", "content": letter * 12 * KB}]}))
        import_files(owner.pk, [path])

    bring("a")
    imported = Conversation.objects.get()
    with pytest.raises(attachments.NoRoom):
        bring("b")
    with pytest.raises(attachments.NoRoom):
        forking.fork(owner.pk, imported.pk, imported.leaf_id)
    assert Conversation.objects.count() == 1


def test_removing_an_unsent_file_gives_its_room_back(accepted, signed_in, owner, monkeypatch):
    unsent, sent = (accepted("a.txt", content)[0] for content in (b"unsent", b"sent"))
    made_files.conversation(owner, "Hi", files=[sent])
    for file in (unsent, sent):
        signed_in.post(f"{file.get_absolute_url()}discard/")
    later = timezone.now() + timedelta(minutes=2)
    monkeypatch.setattr(timezone, "now", lambda: later)
    attachments.sweep()
    assert list(Attachment.objects.all()) == [sent]
    assert quota.used(owner.pk) == sent.stored_size


def test_a_disk_that_fills_during_an_upload_leaves_nothing_behind(upload, disk, monkeypatch):
    def chunks(file, size=None):
        yield file.read(100)
        if file.size > 100:  # The text fits, and the original does not.
            raise OSError(errno.ENOSPC, "No space left on device")

    content = made_files.word("Hello")
    monkeypatch.setattr(ContentFile, "chunks", chunks)
    response = upload("a.docx", content)
    assert (response.status_code, response.json()) == (507, {"error": disks.DISK_FULL})
    assert (disk(), Attachment.objects.count()) == ([], 0)


def test_uploads_leave_the_last_of_the_disk_to_the_database(upload, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: (100 * KB**3, 0, 100 * KB**2))
    assert upload("a.txt", b"text").json() == {"error": disks.DISK_FULL}


def test_deleting_on_a_full_disk_says_so_and_changes_nothing(signed_in, owner, monkeypatch):
    def save(*args, **kwargs):
        full = sqlite3.OperationalError("database or disk is full")
        full.sqlite_errorname = "SQLITE_FULL"
        raise OperationalError from full

    conversation = made_files.conversation(owner, "Hi")
    monkeypatch.setattr(Conversation, "save", save)
    response = signed_in.post(f"/c/{conversation.pk}/delete/")
    assert (response.status_code, response.text) == (507, disks.DISK_FULL)
    assert Conversation.objects.get().deleted_at is None


def test_a_members_uploads_wait_for_each_other_and_for_nobody_elses(monkeypatch):
    monkeypatch.setattr(worker, "MOST_WAITING", 2)
    has_entered = threading.Event()

    def enter(owner_id):
        with worker.queued(owner_id):
            has_entered.set()

    with ThreadPoolExecutor() as threads, worker.queued(1):
        threads.submit(enter, 1)
        assert not has_entered.wait(0.3)
        with pytest.raises(worker.TooManyUploads):
            threads.submit(enter, 1).result()
        threads.submit(enter, 2).result(timeout=10)

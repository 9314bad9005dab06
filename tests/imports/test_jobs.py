from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from chat.imports import jobs
from chat.models import ImportJob


@pytest.fixture
def upload(client, owner, monkeypatch):
    """Its child process never starts, as if the server had died."""
    monkeypatch.setattr(jobs, "_launch", lambda *_: None)
    client.force_login(owner)
    return lambda: client.post("/import/", {"file": SimpleUploadedFile("chats.json", b"[]")})


def age(**how_long):
    ImportJob.objects.update(seen_at=timezone.now() - timedelta(**how_long))


def test_one_import_runs_at_a_time(upload):
    assert upload().status_code == 302
    assert "still running" in upload().text


def test_an_import_that_died_says_so_and_blocks_nothing(upload, client):
    upload()
    age(minutes=3)
    assert "was interrupted" in client.get("/import/").text
    assert upload().status_code == 302


def test_only_abandoned_uploads_are_removed(upload, settings):
    upload()
    folder = settings.DATA_DIR / "imports" / str(ImportJob.objects.get().pk)
    jobs.remove_leftovers()
    assert folder.exists()
    age(hours=2)
    jobs.remove_leftovers()
    assert not folder.exists()


def test_nobody_sees_another_persons_import(upload, client, stranger):
    upload()
    assert "chats.json" in client.get("/import/").text
    client.force_login(stranger)
    assert "chats.json" not in client.get("/import/").text
    assert client.post("/import/", {"account": "x"}).status_code == 400

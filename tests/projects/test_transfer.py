"""Projects in an export, and back."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from chat.actions import projects
from chat.exports.archive import zip_chunks
from tests.imports.helpers import run_import


@pytest.fixture
def export(owner, project, disk, tmp_path):
    for path in ("2026/lease.txt", "2027/lease.txt", "2027/notes.txt"):
        projects.upload(owner.pk, project.pk, [SimpleUploadedFile("x", path.encode())], path)
    projects.pin_files(owner.pk, project.pk, [project.files.get(name="2027/lease.txt").pk])
    (tmp_path / "export.zip").write_bytes(b"".join(zip_chunks(owner.pk)))
    return tmp_path / "export.zip"


def test_paths_and_pins_come_back_once(export, project, stranger):
    for _ in range(2):
        run_import(stranger, export)
    copy = stranger.projects.get()
    assert sorted(f.name for f in copy.files.all()) == sorted(f.name for f in project.files.all())
    assert copy.pinned_files.get().name == "2027/lease.txt"


def test_files_past_the_limit_are_named(export, stranger, monkeypatch):
    monkeypatch.setattr("chat.imports.projects.MOST_FILES", 2)
    assert "2027/notes.txt" in run_import(stranger, export).report
    assert stranger.projects.get().files.count() == 2

"""Zips and folders, as one attachment."""

import io
import re
import stat
import zipfile

import pytest

from tests.attachments import made_files

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n"
PROJECT = {
    "app/.gitignore": "*.log\nbuild/\n[\n",
    "app/a/settings.py": "A = 1",
    "app/b/settings.py": "B = 2",
    "app/b/__init__.py": "",
    "app/b/.gitignore": "!kept.log",
    "app/b/kept.log": "kept",
    "app/run.log": "hush",
    "app/build/out.js": "hush",
    "app/.git/config": "hush",
    "app/.env": "TOKEN=hush",
    "app/.env.example": "TOKEN=",
    "app/deploy": KEY + "hush",
    "app/logo.png": made_files.picture(),
}
READ = [".env.example", ".gitignore", "a/settings.py", "b/.gitignore", "b/__init__.py"]
READ += ["b/kept.log", "b/settings.py"]


def paths_in(content):
    return re.findall(r'<file path="app/(.+)">', content.decode())


def test_a_zip_keeps_its_paths_and_lists_what_it_left_out(accepted):
    file, content = accepted("app.zip", made_files.archive(PROJECT))
    assert paths_in(content) == READ
    assert '<file path="app/b/settings.py">\nB = 2\n</file>' in content.decode()
    assert "- app/build/ (in .gitignore)\n" in content.decode()
    assert "- app/deploy (that may hold secrets)\n" in content.decode()
    assert file.note == (
        "7 files. Left out: 2 that may hold secrets, 1 made by tools, 2 in .gitignore and 1 "
        "without readable text."
    )


def test_what_was_skipped_is_not_stored_and_cannot_reach_the_sandbox(accepted, signed_in):
    file, content = accepted("app.zip", made_files.archive(PROJECT))
    kept = made_files.unpacked(signed_in.get(file.get_absolute_url()).content)
    assert set(kept) == {f"app/{path}" for path in [*READ, "logo.png"]}
    assert b"hush" not in b"".join([content, *kept.values()])


def test_links_and_paths_that_lead_outside_are_skipped(accepted):
    link = zipfile.ZipInfo("app/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    parts = {link: "target", "../up.txt": "x", "app\\plan.docx": made_files.word("Plan")}
    file, content = accepted("app.zip", made_files.archive(parts))
    assert paths_in(content) == ["plan.docx"]
    assert "1 outside the folder and 1 linked" in file.note


def encrypted():
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("a.txt", "a")
        archive.infolist()[0].flag_bits |= 1
    return output.getvalue()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (encrypted, "encrypted"),
        (lambda: made_files.archive({"a.txt": "a"})[:40], "damaged"),
        (lambda: made_files.archive({".env": "A=1"}), "nothing in this to attach"),
        (lambda: made_files.archive({f"{n}": "" for n in range(10_001)}), "10,001 files"),
        (lambda: made_files.archive(dict.fromkeys("ab", "text\n" * 600_000)), "5 MB of text"),
    ],
)
def test_a_zip_that_cannot_be_read_is_refused_with_the_reason(upload, disk, make, reason):
    assert reason in upload("a.zip", make()).json()["error"]
    assert disk() == []

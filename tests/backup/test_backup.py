import json
import os
import stat
import threading
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command

from chat import search
from chat.backup import writing
from chat.models import (
    Charge,
    Checkpoint,
    ConnectionSettings,
    Conversation,
    Passage,
    SiteSettings,
    Unindexed,
)
from chat.simulator import Script
from tests.support.clients import Tab, ended_replies, get, http
from tests.support.environment import SECRET_KEY
from tests.support.services import Postgres, create_database

API_KEY = "key-that-must-stay-encrypted"
OTHER_SECRET_KEY = "another-machine-" + "fedcba9876543210" * 3
THINKING = "  Padded, with a NUL \0 and 漢字 \n"


def contents_of_site():
    skipped = (Session, Passage, Unindexed, Checkpoint, ConnectionSettings, SiteSettings)
    return {
        model._meta.label: sorted(map(repr, model._base_manager.values_list()))
        for model in apps.get_models(include_auto_created=True)
        if model not in skipped
    }


@pytest.fixture(scope="module")
def site(make_server, running_simulator, tmp_path_factory):
    """A SQLite site with a conversation and a file, and its backup, taken while it ran."""
    running_simulator.reset()
    running_simulator.script(Script(thinking=[THINKING], text="Aardvarks dig."))
    path = tmp_path_factory.mktemp("backup") / "site.zip"
    with make_server(DATABASE_URL=None) as server:
        account = server.create_user("ada")
        server.call(lambda: SiteSettings(pk=1, site_cap="12.30").save())
        server.call(lambda: ConnectionSettings(name="Stored", api_key=API_KEY).save())
        with http(server, account) as client, closing(Tab(server, account)) as tab:
            file = client.post("/files/", files={"file": ("notes.txt", b"Notes")}).json()
            tab.send("What digs?", files=[file["id"]])
            ended_replies(server, tab.conversation)
        server.wait_until(
            lambda: Charge.objects.filter(state="closed").count() == 2
        )  # With a title.
        output = server.manage("backup", path).stdout
        contents = server.call(contents_of_site)
    return SimpleNamespace(
        backup=path,
        output=output,
        contents=contents,
        session=account.session,
        conversation=tab.conversation,
        file_url=file["url"],
    )


@pytest.fixture
def new_site(make_server):
    with ExitStack() as stack:

        def new_site(**options):
            server = make_server(**options)
            stack.callback(server.close)
            return server

        yield new_site


@pytest.fixture
def goes_on(site, simulator, open_tab):
    """Checks that a restored site holds everything, and that its conversation can be continued."""

    def goes_on(server):
        assert server.call(contents_of_site) == site.contents
        account = server.start().sign_in("ada")
        assert get(server, site.file_url, account).content == b"Notes"
        assert site.conversation in get(server, "/search/?q=aardvarks", account).text

        tab = open_tab(server, account)
        tab.watch(site.conversation)
        tab.send("And why?")
        assert ended_replies(server, site.conversation, 2)[1][0] == "done"
        [request] = [r for r in simulator.requests if r.path.endswith("/messages") and not r.side]
        assert request.status == 200
        assert request.body["messages"][1]["content"][0]["thinking"] == THINKING

    return goes_on


def test_a_backup_is_private_and_holds_no_key_or_session(site):
    with zipfile.ZipFile(site.backup) as archive:
        everything = b"".join(map(archive.read, archive.namelist())).decode()

    assert "1 user, 1 conversation, 2 messages and 1 file" in site.output
    assert stat.S_IMODE(site.backup.stat().st_mode) == 0o600
    assert "Aardvarks" in everything
    assert not [secret for secret in (SECRET_KEY, API_KEY, site.session) if secret in everything]


def test_thinking_replays_on_a_new_machine_with_another_secret_key(site, new_site, goes_on):
    server = new_site(fresh=True, THREADMEND_SECRET_KEY=OTHER_SECRET_KEY)

    assert (
        "enter these again at /admin/: the API key" in server.manage("restore", site.backup).stdout
    )
    assert server.call(lambda: SiteSettings.load().site_cap) == "12.30"
    assert server.call(lambda: ConnectionSettings.objects.get(name="Stored").api_key) == ""
    goes_on(server)


@pytest.mark.services
def test_a_site_moves_from_sqlite_to_postgresql_and_back(site, new_site, goes_on, tmp_path):
    with Postgres() as postgres:
        there = new_site(DATABASE_URL=create_database(postgres.url))
        there.manage("restore", site.backup)
        there.manage("backup", tmp_path / "from-postgresql.zip")
        goes_on(there)

    back = new_site(DATABASE_URL=None)
    back.manage("restore", tmp_path / "from-postgresql.zip")
    assert back.call(contents_of_site) == site.contents


@pytest.mark.services
def test_with_the_same_secret_key_nothing_is_asked_again_and_a_site_in_use_is_refused(
    site, new_site
):
    server = new_site()

    assert "again" not in server.manage("restore", site.backup).stdout
    assert server.call(lambda: ConnectionSettings.objects.get(name="Stored").api_key) == API_KEY
    again = server.manage("restore", site.backup, check=False)
    assert again.returncode == 1
    assert "already has users" in again.stderr


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        change(members)
        for name, content in members.items():
            new.writestr(name, content)
    return target


def with_manifest(**fields):
    name = "threadmend-backup.json"
    return lambda members: members.update({name: json.dumps(json.loads(members[name]) | fields)})


def test_a_damaged_or_newer_backup_is_refused_and_restores_nothing(site, new_site, tmp_path):
    whole = site.backup.read_bytes()
    (tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "flipped").write_bytes(whole.replace(b"Notes", b"Motes"))
    changes = {
        "rowless": lambda members: members.update({"tables/chat_charge.jsonl": b""}),
        "newer-format": with_manifest(version=99),
        "newer-schema": with_manifest(migrations=[["chat", "9999_later"]]),
    }
    for name, change in changes.items():
        rewritten(site.backup, tmp_path / name, change)

    def try_to_restore(path):
        try:
            call_command("restore", path)
        except CommandError as error:
            return [str(error), User.objects.count()]

    server = new_site()

    for name in ("cut", "flipped", "absent", *changes):
        sentence, users = server.call(try_to_restore, str(tmp_path / name))
        cause = "newer" if "newer" in name else "No such file" if name == "absent" else "damaged"
        assert cause in sentence.replace(name, "")
        assert users == 0


@pytest.mark.services
def test_a_backup_of_an_older_schema_is_upgraded_as_it_is_restored(site, new_site, tmp_path):
    old, new = new_site(), new_site()
    old.create_user("grace")
    old.manage("migrate", "chat", "0001")
    old.manage("backup", tmp_path / "old.zip")

    new.manage("restore", tmp_path / "old.zip")

    assert new.call(lambda: User.objects.get().username) == "grace"
    assert new.manage("migrate", "--check", check=False).returncode == 0


def test_a_backup_is_one_moment_and_holds_up_no_writer(new_site, tmp_path):
    def back_up_among_writers(path):
        def add_a_person_with_a_conversation():
            user = User.objects.create(username=f"person-{User.objects.count()}")
            Conversation.objects.create(owner=user)

        def write_table(*args, write=writing._write_table):
            count = write(*args)
            writer = threading.Thread(target=in_own_connection)
            writer.start()
            writer.join()
            return count

        def in_own_connection():
            from django.db import connection

            add_a_person_with_a_conversation()
            connection.close()

        add_a_person_with_a_conversation()
        with mock.patch.object(writing, "_write_table", write_table):
            rows = writing.back_up(path).rows
        return [rows["auth_user"], rows["chat_conversation"], User.objects.count() - len(rows)]

    assert new_site().call(back_up_among_writers, tmp_path / "busy.zip") == [1, 1, 1]


def test_backup_replaces_only_a_backup_and_needs_a_site(new_site, tmp_path):
    (tmp_path / "thesis.txt").write_text("Years of work")
    server = new_site(fresh=True)

    assert "is not a backup" in server.manage("backup", tmp_path / "thesis.txt", check=False).stderr
    assert "no site to back up" in server.manage("backup", tmp_path / "new.zip", check=False).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Years of work"]


@pytest.mark.services
def test_a_restore_that_is_killed_in_its_last_step_can_be_repeated(site, new_site, goes_on):
    def restore_and_die():
        search.rebuild = lambda: os._exit(9)
        call_command("restore", site.backup)

    server = new_site()
    with pytest.raises(ChildProcessError, match="9"):
        server.call(restore_and_die)

    server.manage("restore", site.backup)

    goes_on(server)


def test_a_new_site_can_be_restored_while_it_runs(site, new_site):
    server = new_site().start()

    server.manage("restore", site.backup)

    assert site.conversation in get(server, "/search/?q=aardvarks", server.sign_in("ada")).text


@pytest.mark.services
def test_a_secret_outlasts_a_time_under_another_secret_key(site, new_site, tmp_path):
    elsewhere, home = new_site(THREADMEND_SECRET_KEY=OTHER_SECRET_KEY), new_site()
    elsewhere.manage("restore", site.backup)
    elsewhere.call(lambda: SiteSettings.load().save())
    elsewhere.manage("backup", tmp_path / "elsewhere.zip")

    home.manage("restore", tmp_path / "elsewhere.zip")

    assert home.call(lambda: ConnectionSettings.objects.get(name="Stored").api_key) == API_KEY


@pytest.mark.parametrize("harm", [Path.unlink, lambda file: file.write_bytes(b"Motes")])
@pytest.mark.services
def test_a_backup_that_lacks_an_attachment_says_so_and_replaces_no_good_one(
    site, new_site, tmp_path, harm
):
    server, path = new_site(), tmp_path / "site.zip"
    server.manage("restore", site.backup)
    path.write_bytes(site.backup.read_bytes())
    (file,) = server.data_dir.glob("files/*/*")
    harm(file)

    done = server.manage("backup", path, check=False)

    assert (done.returncode, done.stdout) == (1, "")
    assert file.name in done.stderr
    assert path.read_bytes() == site.backup.read_bytes()
    rest = new_site().manage("restore", tmp_path / "site.incomplete.zip")
    assert "2 messages and 0 files" in rest.stdout

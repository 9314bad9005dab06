import asyncio
import contextlib
from datetime import timedelta
from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.http import Http404
from django.utils import timezone

from chat import attachments, connections, events, search
from chat.actions import deletion, projects
from chat.models import (
    Attachment,
    Conversation,
    Message,
    Passage,
    RemoteFile,
    SiteSettings,
)
from chat.replies import leases
from chat.server import housekeeping
from chat.simulator import KEY
from tests.attachments import made_files
from tests.attachments.made_files import conversation
from tests.support.waiting import wait_until


@pytest.fixture
def wait(monkeypatch, disk):
    """Moves the clock on, and then does the chores that need no network."""

    def wait(**period):
        then = timezone.now() + timedelta(**period)
        monkeypatch.setattr(timezone, "now", lambda: then)
        deletion.erase_deleted()
        housekeeping.erase_expired()
        attachments.sweep()

    return wait


def test_deleting_stops_the_reply_and_tells_open_pages(
    owner, monkeypatch, django_capture_on_commit_callbacks
):
    chat, heard = conversation(owner, "Hi"), []
    monkeypatch.setattr(
        events.hub, "publish_from_thread", lambda _, event: heard.append(event.kind)
    )
    with django_capture_on_commit_callbacks(execute=True):
        deletion.delete_conversation(owner.pk, chat.pk)
    assert sorted(heard) == ["changed", "list", "stop"]


@pytest.mark.django_db(transaction=True)
def test_deleting_can_be_undone_for_a_minute(owner, wait):
    chat = conversation(owner, "Hi", "Hello")
    deletion.delete_conversation(owner.pk, chat.pk)
    wait(seconds=30)
    deletion.undo_delete(owner.pk, chat.pk)
    wait(days=1)
    assert chat.messages.count() == 2

    deletion.delete_conversation(owner.pk, chat.pk)
    wait(seconds=61)
    search.remove_traces()
    assert not any(m.objects.exists() for m in (Conversation, Message, Passage))
    with pytest.raises(Http404):
        deletion.undo_delete(owner.pk, chat.pk)


def test_only_the_owner_deletes_and_undoes(owner, stranger):
    chat = conversation(owner, "Hi")
    with pytest.raises(Http404):
        deletion.delete_conversation(stranger.pk, chat.pk)
    deletion.delete_conversation(owner.pk, chat.pk)
    with pytest.raises(Http404):
        deletion.undo_delete(stranger.pk, chat.pk)


def test_a_running_reply_is_not_erased_under_its_runner(owner, wait):
    chat = conversation(owner, "Hi", "Hel")
    Message.objects.filter(pk=chat.leaf_id).update(state="running", lease_until=leases.end())
    deletion.delete_conversation(owner.pk, chat.pk)
    wait(minutes=2)
    assert chat.messages.count() == 2
    Message.objects.filter(pk=chat.leaf_id).update(lease_until=leases.end(timedelta(seconds=-1)))
    wait(minutes=2)
    assert not Message.objects.exists()


def test_a_file_goes_with_its_last_reference(owner, disk, wait):
    files = [
        attachments.store(owner.pk, "a.png", made_files.picture()),
        attachments.store(owner.pk, "a.docx", made_files.word("Hello")),
    ]
    for left in (2, 0):
        chats = Conversation.objects.all() or [conversation(owner, "x", files=files) for _ in "ab"]
        deletion.delete_conversation(owner.pk, chats[0].pk)
        wait(minutes=2)
        assert (Attachment.objects.count(), len(disk())) == (left, 2 * left)


def test_deleting_a_chat_spares_the_same_file_in_a_draft(owner, wait):
    chat = conversation(owner, "x", files=[attachments.store(owner.pk, "a.txt", b"same")])
    draft = attachments.store(owner.pk, "a.txt", b"same")
    deletion.delete_conversation(owner.pk, chat.pk)
    wait(minutes=2)
    assert list(Attachment.objects.all()) == [draft]
    assert attachments.read(owner.pk, draft.sha256) == b"same"


def test_an_upload_that_nothing_holds_goes_after_a_week(owner, disk, wait):
    sent, queued, shared, _ = (attachments.store(owner.pk, n, n.encode()) for n in "abcd")
    chat = conversation(owner, "x", files=[sent])
    chat.queue.create(send_id=uuid4(), blocks=[]).files.add(queued)
    project = projects.create(owner.pk, "Work")
    projects.add_file(owner.pk, project.pk, shared.pk)
    wait(days=6)
    assert len(disk()) == 4
    wait(days=2)
    assert sorted(path.read_text() for path in disk()) == ["a", "b", "c"]
    projects.remove_files(owner.pk, project.pk, [shared.pk])
    wait(minutes=2)
    assert sorted(path.read_text() for path in disk()) == ["a", "b"]


def test_a_temporary_chat_goes_after_a_day_without_use(owner, wait):
    kept = conversation(owner, "x")
    conversation(owner, "x", is_temporary=True)
    wait(hours=23)
    assert Conversation.objects.count() == 2
    wait(hours=2)
    assert list(Conversation.objects.all()) == [kept]


@pytest.mark.parametrize(("days", "left"), [(None, 2), (30, 1), (2**31 - 1, 2)])
def test_the_retention_period_counts_from_the_last_use(owner, wait, days, left):
    SiteSettings(pk=1, retention_days=days).save()
    for age in (29, 31):
        conversation(owner, "x", updated_at=timezone.now() - timedelta(days=age))
    wait(seconds=1)
    assert Conversation.objects.count() == left


@pytest.mark.django_db(transaction=True)
def test_erasing_a_person_takes_all_of_theirs_and_nothing_else(
    owner, stranger, disk, django_capture_on_commit_callbacks
):
    for person in (owner, stranger):
        file = attachments.store(person.pk, "a.txt", b"same")
        project = projects.create(person.pk, "Work")
        projects.add_file(person.pk, project.pk, file.pk)
        conversation(person, "zebra", files=[file], project=project)
    with django_capture_on_commit_callbacks(execute=True):
        deletion.erase_user(owner)
    assert list(User.objects.all()) == [stranger]
    search.remove_traces()
    assert [m.objects.count() for m in (Conversation, Attachment, Passage)] == [1, 1, 3]
    assert [path.parent.name for path in disk()] == [str(stranger.pk)]
    assert search.find(stranger.pk, "zebra").found


def test_copies_in_the_files_api_go_with_their_last_conversation(
    transactional_db, owner, simulator, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    endpoint = connections.from_environment()

    @async_to_sync
    async def with_client(work):
        try:
            return await work(await connections.client_for(endpoint))
        finally:
            await connections.close_clients()

    held, unheld = (with_client(lambda c: c.upload("a.txt", "text/plain", b"a")) for _ in "ab")
    for file_id in (held, unheld, "file_expired"):
        RemoteFile.objects.create(file_id=file_id, server=endpoint.fingerprint)
    RemoteFile.objects.create(file_id="file_elsewhere", server="another")
    RemoteFile.objects.get(file_id=held).conversations.add(conversation(owner, "x"))

    async def refuse(self, file_id):
        raise housekeeping.ApiError(529, "Overloaded")

    with monkeypatch.context() as outage:
        outage.setattr("chat.claude.providers.messages.MessagesProvider.delete_file", refuse)
        with_client(lambda _: housekeeping.delete_remote_files())
    assert RemoteFile.objects.count() == 4

    with_client(lambda _: housekeeping.delete_remote_files())
    assert set(RemoteFile.objects.values_list("file_id", flat=True)) == {held, "file_elsewhere"}
    assert with_client(lambda client: client.download(held, -1)).name == "a.txt"
    with pytest.raises(housekeeping.ApiError, match="404"):
        with_client(lambda client: client.download(unheld, -1))


async def test_housekeeping_goes_on_after_a_chore_fails(transactional_db, monkeypatch, caplog):
    await Session.objects.acreate(session_key="old", expire_date=timezone.now())
    monkeypatch.setattr(deletion, "erase_deleted", lambda: 1 / 0)
    done = asyncio.Event()

    async def last_chore():
        done.set()

    monkeypatch.setattr(housekeeping, "delete_remote_files", last_chore)
    task = asyncio.create_task(housekeeping.keep_house())
    await done.wait()
    task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task
    assert "could not erase deleted conversations" in caplog.text
    assert not await Session.objects.aexists()


def test_after_a_restart_no_file_in_the_data_folder_holds_the_deleted_words(start_server):
    server = start_server()
    if "DATABASE_URL" in server.env:
        pytest.skip("PostgreSQL clears its own files.")
    person = server.create_user()
    server.stop()

    def store_and_delete(user_id):
        user = User.objects.get(pk=user_id)
        for number in range(30):
            conversation(user, f"ordinary talk {number}")
        file = attachments.store(user_id, "quokkanote.txt", b"quokkafile")
        long_ago = timezone.now() - timedelta(minutes=2)
        texts = ["quokkaword " * 2000, "zquokkareply"]
        conversation(user, *texts, title="quokkatitle", files=[file], deleted_at=long_ago)

    server.call(store_and_delete, person.id)

    def holders():
        with contextlib.suppress(FileNotFoundError):
            files = [path for path in server.data_dir.rglob("*") if path.is_file()]
            return [path.name for path in files if b"quokka" in path.read_bytes()]
        return ["one that has just gone"]

    assert holders()
    server.start()
    wait_until(lambda: not holders())
    assert server.call(lambda: len(search.find(person.id, "ordinary").found)) == 20

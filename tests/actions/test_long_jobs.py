"""Forking and erasing go in short steps, and nobody sees a conversation half made or half gone."""

import pytest
from django.http import Http404

from chat import database, search
from chat.actions import deletion, forking
from chat.conversations import tree
from chat.models import Conversation, Message
from tests.replies.helpers import stored_conversation


@pytest.fixture
def long_chat(owner, monkeypatch):
    monkeypatch.setattr(database, "BATCH_ROWS", 4)
    monkeypatch.setattr(deletion, "BATCH_BYTES", 1)
    return stored_conversation(owner, 10)


def between_steps(monkeypatch, action):
    monkeypatch.setattr(database, "sleep", lambda seconds: action())


def test_a_fork_appears_only_when_it_is_whole(owner, long_chat, monkeypatch):
    visible = []
    between_steps(
        monkeypatch, lambda: visible.append(owner.conversations.filter(deleted_at=None).count())
    )
    copy = forking.fork(owner.pk, long_chat.pk, long_chat.leaf_id)
    assert visible == [1, 1]
    assert [m.blocks for m in tree.branch(copy)] == [m.blocks for m in tree.branch(long_chat)]
    assert owner.conversations.filter(deleted_at=None).count() == 2


def test_a_fork_that_was_cut_short_is_erased(owner, long_chat, monkeypatch):
    monkeypatch.setattr(forking, "LONGEST_COPY", -2 * deletion.UNDO_PERIOD)
    monkeypatch.setattr(search, "index_messages", None)
    with pytest.raises(TypeError):
        forking.fork(owner.pk, long_chat.pk, long_chat.leaf_id)
    deletion.erase_deleted()
    assert (Conversation.objects.get(), Message.objects.count()) == (long_chat, 10)


def test_a_conversation_that_is_partly_erased_cannot_be_brought_back(owner, long_chat, monkeypatch):
    left = []

    def try_to_undo():
        left.append(Message.objects.count())
        with pytest.raises(Http404):
            deletion.undo_delete(owner.pk, long_chat.pk)

    between_steps(monkeypatch, try_to_undo)
    deletion.erase_idle(Conversation.objects.all())
    assert (left, Conversation.objects.count()) == ([6, 2], 0)

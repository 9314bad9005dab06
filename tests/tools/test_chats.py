"""Claude searches and reads a person's other conversations."""

import re

import pytest
from django.utils import timezone

from chat.actions import projects, sharing
from chat.actions.accounts import set_preferences
from chat.models import Project
from chat.simulator import Script
from tests.attachments.made_files import conversation
from tests.tools.helpers import call, calling, results_sent


@pytest.fixture(autouse=True)
def _switched_on(app, owner):
    set_preferences(owner.pk, search_past_chats=True)


@pytest.fixture
def use(app, tab, simulator):
    """Has Claude make one call, and returns the result that it was given."""

    def use(name, fields=None, **arguments):
        simulator.script(calling(call(name, **arguments)), Script(text="Done."))
        tab.say("Look it up", **fields or {})
        return results_sent(app.sent[-1])[-1]

    return use


def test_an_answer_that_shares_no_word_with_the_question_is_found_and_linked(use, tab, owner):
    chat = conversation(owner, "Which kiln should I buy?", "Take the Rohde 45.", title="Pots")
    conversation(owner, "Rain tomorrow?", "Yes.")
    result = use("search_chats", query="What kilns were recommended?")
    assert f"[{chat.leaf_id}] Claude, {timezone.now().date()}: Take the Rohde 45." in result
    assert "Rain" not in result
    (link,) = tab.find(".//ul[@class='results']//a")
    assert (link.text, link.get("href").partition("?")[0]) == ("Pots", chat.get_absolute_url())
    assert "Passages that Claude looked up stay" in tab.client.post(f"/c/{chat.pk}/delete/").text


def test_a_result_has_at_most_8000_characters(use, owner):
    for _ in range(12):
        conversation(owner, *["kiln " * 30, "The kiln. " * 300] * 2, title="T" * 200)
    assert 7000 < len(use("search_chats", query="kiln")) <= 8000


def test_only_the_persons_own_kept_chats_are_searched_or_read(use, owner, stranger):
    conversation(owner, "kiln imported", imported_from="claude.ai", is_archived=True)
    hidden = [
        conversation(stranger, "kiln secret"),
        conversation(owner, "kiln secret", is_temporary=True),
        conversation(owner, "kiln secret"),
    ]
    hidden[-1].deleted_at = timezone.now()
    hidden[-1].save()
    result = use("search_chats", query="kiln, look it up")
    assert re.findall(": (kiln.*|Look.*)", result) == ["kiln imported"]
    for chat in hidden:
        assert "no such thing" in use("read_chat", message=chat.leaf_id)


def test_inside_a_project_they_keep_to_it(use, owner):
    project = projects.create(owner.pk, "Pots")
    conversation(owner, "kiln inside", project=project)
    outside = conversation(owner, "kiln outside")
    result = use("search_chats", {"project": str(project.pk)}, query="kiln")
    assert re.findall(r"kiln \w+", result) == ["kiln inside"]
    assert "no such thing" in use("read_chat", message=outside.leaf_id)


def test_reading_on_reaches_every_word_once(use, owner):
    words = [f"w{number}" for number in range(3000)]
    chat = conversation(owner, "Before", " ".join(words), "w3000")
    read, place = [], {"message": chat.leaf_id, "before": 1}
    while place:
        result = use("read_chat", **place)
        read += re.findall(r"\bw\d+", result)
        assert len(result) <= 8000
        onward = re.search(r"give message (?P<message>\d+) and part (?P<part>\d+)", result)
        place = onward and onward.groupdict()
    assert read == [*words, "w3000"]
    assert result.endswith("ends here.]")


@pytest.mark.parametrize("where", ["off", "temporary", "shared project"])
def test_neither_tool_nor_memory_is_offered_where_it_must_not_be(app, tab, owner, stranger, where):
    set_preferences(owner.pk, memory=where != "off", search_past_chats=where != "off")
    owner.memories.create(text="Owns a kiln")
    if where == "shared project":
        chat = conversation(owner, "Hi", "Hello", project=Project.objects.create(owner=stranger))
        app.open(owner, chat.pk).say("Hello")
    else:
        tab.say("Hello", temporary=where == "temporary")
    assert not re.search(b"search_chats|read_chat|update_memory|kiln", app.sent[0].raw)


def test_a_share_shows_neither_what_was_asked_nor_what_was_found(use, tab, owner):
    conversation(owner, "My kiln is haunted", title="Ghosts")
    use("search_chats", query="kiln")
    use("read_chat", message="poltergeist")
    shared = str(sharing.share(owner.pk, tab.conversation.pk, public=False, thinking=True).turns)
    assert "Searched past chats" in shared
    assert not re.search("kiln|haunted|Ghosts|poltergeist", shared)

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat import attachments
from chat.models import Conversation, Preferences, Project
from chat.simulator import Script
from tests.replies.helpers import stored_conversation
from tests.support.tabs import Refused, blocks_sent


def test_editing_a_prompt_adds_a_version_and_keeps_its_files(app, tab):
    file = attachments.store(tab.user.pk, "notes.txt", b"Cast on")
    original = tab.say("First", files=[file.pk]).say("Second").branch[0]
    tab.edit(original, "First, reworded")
    assert "2 / 2" in tab.text
    assert "Second" not in tab.text
    assert [block["type"] for block in blocks_sent(app.sent[-1])] == ["document", "text"]
    assert "Second" in tab.do("switch", message=original.pk).text
    assert tab.say("Third").app.statuses == [200] * 4


def test_regenerating_with_another_model(app, tab):
    tab.say("Hello").do("regenerate", message=tab.last.pk, model="claude-sonnet-5-6")
    assert app.sent[1].body["model"] == tab.thread["model"] == "claude-sonnet-5-6"
    assert "2 / 2" in tab.text


def test_a_fork_sends_what_the_original_would_and_then_goes_its_own_way(app, tab):
    tab.say("First").ask("choose", instructions="Be brief.")
    tab.chat(2)
    fork = app.open(tab.user, tab.ask("fork", message=tab.replies[1].pk)["url"].split("/")[2])
    fork.say("Question 2")
    assert app.sent[3].raw == app.sent[2].raw
    assert len(tab.branch) == len(fork.branch) == 6
    assert not {message.pk for message in tab.branch} & {message.pk for message in fork.branch}


def test_the_branch_stays_put_while_a_reply_runs(tab, simulator):
    first = tab.say("Hello").last
    simulator.script(Script(hold_after="mid_text"))
    tab.ask("regenerate", message=first.pk)
    for command in ("switch", "regenerate", "compact"):
        with pytest.raises(Refused, match="still running"):
            tab.ask(command, message=first.pk)


@pytest.mark.parametrize(
    ("model", "role"), [("claude-opus-5-6", "system"), ("claude-sonnet-4-6", "user")]
)
def test_new_instructions_are_appended_in_the_form_that_the_model_takes(app, tab, model, role):
    tab.say("First", model=model)
    Preferences.objects.create(user=tab.user, instructions="Answer in French.")
    assert "instructions changed" in tab.say("Second").notes[0]
    last = app.sent[1].body["messages"][-1]
    assert (last["role"], last["content"][-1]["text"][-17:]) == (role, "Answer in French.")
    assert len(tab.say("Third").notes) == 1
    assert app.statuses == [200] * 3


def test_a_projects_conversations_share_a_cached_start_and_follow_its_edits(app, tab):
    project = Project.objects.create(owner=tab.user, name="Wool", instructions="Use metric.")
    old = attachments.store(tab.user.pk, "gauge.txt", b"22 stitches. " * 1000)
    project.files.add(old)
    tab.say("First", project=project.pk)
    assert app.open(tab.user).say("Other", project=project.pk).last.usage["cache_read"] > 2000
    project.files.set([attachments.store(tab.user.pk, "yarn.txt", b"Merino")])
    assert any("yarn.txt" in note for note in tab.say("Second").notes)
    assert "Merino" in str(app.sent[-1].body["messages"][-1])
    assert tab.say("Third").app.statuses == [200] * 4


def test_old_messages_load_on_demand(app, owner):
    tab = app.open(owner, stored_conversation(owner, 100).pk)
    assert (len(tab.articles), tab.thread["older"]) == (30, True)
    tab.watch(tab.id, first=40, stamps=tab.thread["stamps"])
    assert (len(tab.articles), len(tab.thread["html"]), tab.thread["newer"]) == (60, 30, False)


def test_query_counts_do_not_grow_with_messages_or_conversations(client, owner):
    client.force_login(owner)
    counts = []
    for length in (4, 80):
        url = stored_conversation(owner, length).get_absolute_url()
        Conversation.objects.bulk_create(Conversation(owner=owner) for _ in range(length))
        client.get(url)  # The first view stores the HTML of each reply in view.
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == client.get(f"{url}seen/").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]

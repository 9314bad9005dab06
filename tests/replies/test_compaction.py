import pytest

from chat import attachments
from chat.models import Project
from chat.simulator import Fault, Script
from tests.replies.helpers import stored_conversation
from tests.support.tabs import blocks_sent, damage, error_body
from tests.support.waiting import wait_until

OVERFLOW = Fault(400, error_body("prompt is too long: 212230 tokens > 200000 maximum"))


def test_compact_sends_a_summary_and_keeps_the_transcript_on_the_page(app, tab, simulator):
    tab.chat(8)
    full = tab.thread["tokens"]
    simulator.script(Script(text="They asked eight things.", side=True))
    tab.do("compact")
    assert "They asked eight things." in tab.notes[0]
    assert "Question 1" in tab.text
    assert tab.thread["tokens"] < full
    prompts = [block["text"] for block in blocks_sent(tab.say("Next").app.sent[-1], "user")]
    assert "They asked eight things." in prompts[0]
    assert prompts[1:] == ["Question 8", "Next"]
    assert set(app.statuses) == {200}


def test_a_second_summary_takes_in_the_first(app, tab, simulator):
    simulator.script(Script(text="The first summary.", side=True))
    tab.say("Start", temporary=True).do("compact").chat(2).do("compact").say("Next")
    assert b"The first summary." in [r for r in simulator.requests if r.side][-1].raw
    assert blocks_sent(app.sent[-1])[1]["text"] == "Next"


def test_it_works_on_a_conversation_with_a_thinking_error(app, tab):
    damage(tab.chat(8).replies[-1])
    assert tab.say("Next").card
    assert tab.do("compact").answer
    assert tab.say("Later").app.statuses[8:] == [400, 200, 200]


def test_it_works_after_a_repair(app, tab):
    damage(tab.chat(3).replies[0])
    tab.say("Next").click("Retry without thinking blocks").do("compact").chat(2)
    assert app.statuses[3:] == [400, 200, 200, 200]


def test_branches_from_before_it_are_unaffected(app, tab):
    tab.chat(3).do("compact").say("Next").do("regenerate", message=tab.replies[2].pk)
    assert app.sent[-1].raw == app.sent[2].raw


def test_a_new_version_of_a_prompt_that_was_summarised_unanswered_is_sent(app, owner):
    tab = app.open(owner, stored_conversation(owner, 1).pk).do("compact")
    tab.edit(tab.branch[0], "Reworded")
    assert [block["text"] for block in blocks_sent(app.sent[-1])] == ["Reworded"]


def test_instructions_tools_and_project_files_still_apply_afterwards(app, tab):
    project = Project.objects.create(owner=tab.user, name="Wool", instructions="Use metric.")
    project.files.add(attachments.store(tab.user.pk, "gauge.txt", b"22 stitches"))
    notes = attachments.store(tab.user.pk, "notes.txt", b"Cast on loosely")
    tab.say("First", project=project.pk, files=[notes.pk])
    tab.ask("choose", instructions="Answer in French.", tools=["web_search"])
    tab.chat(2).do("compact")
    assert "Files no longer sent: notes.txt." in tab.notes[-1]
    body = tab.say("Next").app.sent[-1].body
    assert "Use metric.\n\nAnswer in French." in body["system"]
    assert [tool["name"] for tool in body["tools"]] == ["web_search"]
    assert [b["title"] for b in blocks_sent(app.sent[-1]) if "title" in b] == ["gauge.txt"]
    assert set(app.statuses) == {200}


def test_an_overflow_that_outlasts_the_first_summary_takes_no_second_click(app, tab, simulator):
    tab.chat(8)
    simulator.script(OVERFLOW, OVERFLOW)
    assert tab.say("Next").click("Compact and retry").answer
    assert len(app.sent[-1].body["messages"]) == 1


def test_a_prompt_too_long_by_itself_does_not_jam_the_conversation(tab, simulator):
    simulator.context_window = 2000
    assert tab.say("wool " * 4000).buttons == ["Reword your prompt", "Retry"]
    assert tab.say("Never mind").click("Compact and retry").answer


def test_older_turns_are_cut_only_when_the_person_chooses_that(app, tab, simulator):
    tab.chat(2)
    simulator.script(OVERFLOW, Script(text="", stop_reason="refusal", side=True))
    assert "could not be summarised" in tab.say("Next").click("Compact and retry").card
    assert len(app.sent) == 3
    assert "no summary" in tab.click("Carry on without older turns").notes[0]
    assert b"Question 1" not in app.sent[-1].raw


def test_a_stopped_compaction_changes_nothing(app, tab, simulator):
    tab.chat(2)
    simulator.script(Script(hold_after="mid_text", side=True))
    tab.ask("compact")
    wait_until(lambda: any("Summarising" in status["text"] for status in tab.statuses))
    assert "not finished" in tab.stop().text
    assert b"Question 1" in tab.say("Next").app.sent[-1].raw


@pytest.mark.parametrize("start", ["", "They as"])
def test_a_summary_that_runs_out_of_room_is_asked_for_again_with_more(tab, simulator, start):
    tab.chat(3)
    cut = Script(text=start, stop_reason="max_tokens", side=True)
    simulator.script(cut, Script(text="They asked.", side=True))
    (note,) = tab.do("compact").notes
    assert "They asked." in note


def test_a_summary_that_stays_unfinished_says_so(tab, simulator):
    tab.chat(3)
    simulator.script(*[Script(text="They as", stop_reason="max_tokens", side=True)] * 2)
    assert "may lack" in tab.do("compact").text


def test_a_file_that_joined_the_project_later_is_not_said_to_be_left_out(app, tab):
    project = Project.objects.create(owner=tab.user, name="Wool")
    tab.say("First", project=project.pk)
    project.files.add(attachments.store(tab.user.pk, "gauge.txt", b"22 stitches"))
    assert "no longer sent: gauge.txt" not in tab.chat(3).do("compact").text
    assert b"22 stitches" in tab.say("Next").app.sent[-1].raw

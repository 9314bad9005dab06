"""What Regenerate and Edit keep of a Compact or "Leave out all thinking" made just before."""

import pytest

from chat.simulator import Script
from tests.replies.helpers import numbered_chat
from tests.support.tabs import blocks_sent, thinking_sent


@pytest.fixture(params=["regenerate", "edit"])
def answer_again(request, tab):
    def answer_again():
        if request.param == "regenerate":
            return tab.do("regenerate", message=tab.replies[-1].pk)
        return tab.edit([m for m in tab.branch if m.role == "user"][-1], "Put differently")

    return answer_again


def test_thinking_that_was_just_left_out_stays_out(app, tab, simulator, answer_again):
    numbered_chat(tab, simulator, 3).do("leave_out_thinking", everything=True)
    simulator.script(Script(thinking=["new"], text="Yes."))
    answer_again()
    assert thinking_sent(app.sent[-1]) == []
    assert "Left out 2 thinking blocks" in tab.notes[0]
    assert thinking_sent(tab.say("Next").app.sent[-1]) == ["new"]
    assert set(app.statuses) == {200}


def test_leaving_out_only_the_replaced_thinking_leaves_no_note(app, tab, simulator, answer_again):
    numbered_chat(tab, simulator, 3).do("leave_out_thinking", everything=False)
    answer_again()
    assert (thinking_sent(app.sent[-1]), tab.notes) == (["1", "2"], [])


def test_a_summary_that_was_just_made_is_sent(app, tab, simulator, answer_again):
    tab.chat(8)
    simulator.script(Script(text="They asked seven things.", side=True))
    tab.do("compact")
    for _ in range(2):
        answer_again()
        summary, _prompt = blocks_sent(app.sent[-1], "user")
        assert "They asked seven things." in summary["text"]
        assert "They asked seven things." in tab.notes[0]
    assert len(thinking_sent(tab.say("Next").app.sent[-1])) == 1
    assert set(app.statuses) == {200}


def test_a_summary_of_the_replaced_reply_is_written_again(app, tab, simulator, answer_again):
    tab.chat(1)
    simulator.script(Script(text="A poor answer."), Script(text="Both.", side=True))
    tab.say("Second").do("compact")
    simulator.script(Script(text="Only the first.", side=True))
    answer_again()
    assert b"A poor answer." not in [r for r in simulator.requests if r.side][-1].raw
    summary, _prompt = blocks_sent(app.sent[-1], "user")
    assert "Only the first." in summary["text"]


def test_compact_after_a_stop_does_not_answer_the_stopped_prompt(app, tab, simulator):
    tab.chat(3)
    simulator.script(Script(hold_after="start"))
    tab.send("Never mind")
    tab.stop().do("compact")
    assert (len(app.sent), tab.last.role, tab.replies[-1].state) == (4, "note", "stopped")
    assert "summary" in tab.notes[0]
    assert tab.say("Next").app.statuses[-1] == 200

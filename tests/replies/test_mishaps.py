"""The ways in which other clients' conversations have jammed, one test for each."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from chat import attachments
from chat.models import Message, Preferences, Repair
from chat.simulator import Fault, Script
from tests.replies.helpers import BAD_SIGNATURE, STRIP, picture, text, thinking
from tests.support.tabs import blocks_sent, damage, error_body, thinking_sent


def goes_on(tab):
    """The next two messages are answered, and no request so far was refused."""
    return tab.say("Next").say("And next").answer and set(tab.app.statuses) == {200}


def test_stop_during_thinking_before_the_signature(app, tab, simulator):
    simulator.script(Script(thinking=["Half a thought here"], hold_after="mid_thinking"))
    tab.send("Think")
    tab.wait_for("Half")
    assert "Half" in tab.stop().text
    assert "not sent back" in tab.notes[0]
    assert goes_on(tab)


@pytest.mark.parametrize("how", ["cut_after", "end_after", "error_after"])
def test_a_stream_that_breaks_is_not_saved_as_finished(tab, simulator, how):
    simulator.script(Script(text="alpha beta gamma delta", pace=0.02, **{how: "mid_text"}))
    assert tab.say("Count").answer.startswith("alpha")
    assert "cut off" in tab.card
    assert tab.buttons == ["Continue", "Retry"]
    assert goes_on(tab)


def test_stop_at_every_event_of_a_reply(app, owner, simulator):
    for events in range(1, 16):
        simulator.script(Script(thinking=["a b", "c"], redacted=1, text="d e", hold_after=events))
        tab = app.open(owner)
        tab.send("Go")
        assert tab.stop().say("Next").answer
    assert set(app.statuses) == {200}


def test_stop_when_the_text_so_far_is_blank_lines(tab, simulator):
    simulator.script(Script(blocks=[thinking("Hm"), text("\n\n")], end_after="before_stop"))
    tab.say("Go")
    assert goes_on(tab)


@pytest.mark.parametrize("script", [Script(text=""), Script(text="", thinking=[])])
def test_a_reply_of_thinking_alone_or_nothing(tab, simulator, script):
    simulator.script(script)
    assert "No answer came" in tab.say("Go").card
    assert tab.buttons == ["Retry"]
    assert goes_on(tab)


def test_a_reply_of_thinking_alone_is_still_valid_once_stripped(tab, simulator):
    simulator.script(Script(text="", stop_reason="max_tokens"))
    assert goes_on(tab.say("Go").do("leave_out_thinking", everything=True))


def test_the_signature_has_a_place_in_storage(app, tab):
    tab.chat(2)
    assert blocks_sent(app.sent[1])[1]["signature"] == tab.replies[0].blocks[0]["signature"] != ""


def test_empty_and_redacted_thinking_are_not_taken_for_blank(app, tab, simulator):
    simulator.script(Script(thinking=[""], redacted=2))
    assert goes_on(tab.say("Go"))
    assert sorted(thinking_sent(app.sent[1]), key=str) == ["", None, None]


@pytest.mark.parametrize("between", ["", " ", "\n"])
def test_blank_text_between_two_thinking_blocks(app, tab, simulator, between):
    simulator.script(Script(blocks=[thinking("a"), text(between), thinking("b"), text("Done")]))
    assert goes_on(tab.say("Go"))
    assert thinking_sent(app.sent[1]) == ["a", "b"]


def test_no_unicode_clean_up_touches_signed_text(app, tab, simulator):
    odd = "ﬁ e\u0301 \u200b \ufeff \ufffd \r\n"
    simulator.script(Script(thinking=[odd]))
    assert goes_on(tab.say("Go"))
    assert thinking_sent(app.sent[1]) == [odd]


def test_half_an_emoji_in_a_prompt(app, tab):
    assert goes_on(tab.say("Cut \ud83d here"))
    assert blocks_sent(app.sent[0])[0]["text"] == "Cut \ufffd here"


def test_half_an_emoji_in_a_reply(app, tab):
    reply = tab.say("Go").last
    Message.objects.filter(pk=reply.pk).update(blocks=[text("Cut \ud83d here")])
    assert tab.say("Next").click("Retry as plain text").answer


def test_nul_in_a_prompt_and_a_reply(app, tab, simulator):
    simulator.script(Script(text="needle \0 out"), Script(text="nul \0 title", side=True))
    assert goes_on(tab.say("nul \0 in"))
    assert "needle" in tab.client.get("/search/?q=needle").text


def test_tool_input_keeps_its_key_order(app, tab, simulator):
    call = {"type": "tool_use", "id": "toolu_1", "name": "f", "input": {"zz": 1, "a": 2.0}}
    simulator.script(Script(blocks=[call], stop_reason="tool_use"))
    assert goes_on(tab.say("Go"))
    assert b'"input":{"zz":1,"a":2.0}' in app.sent[1].raw


def test_blocks_are_not_merged_or_regrouped(app, tab, simulator):
    blocks = [
        thinking("a"),
        text("b"),
        text("c"),
        thinking("d"),
        {"type": "novel", "x": None},
        text("e"),
    ]
    simulator.script(Script(blocks=blocks))
    assert goes_on(tab.say("Go"))
    replayed = app.sent[1].body["messages"][1]["content"]
    assert [{k: v for k, v in block.items() if k != "signature"} for block in replayed] == blocks


def test_no_field_of_ours_or_the_sdks_is_added_to_a_block(app, tab):
    tab.chat(2)
    keys = [list(block) for block in blocks_sent(app.sent[1], "assistant")]
    assert keys == [["type", "thinking", "signature"], ["type", "text"]]


def test_a_change_of_model_or_key_reports_what_the_api_dropped(app, tab, monkeypatch):
    tab.chat(2).ask("choose", model="claude-sonnet-4-6")
    assert tab.say("Next").notes == [
        "The API itself left out 2 thinking blocks that another model made."
    ]
    assert "another model made" in tab.client.get(f"/c/{tab.id}/seen/").text
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another-account")
    tab.ask("choose", model="claude-opus-5-6")
    assert "another account" in tab.say("Next").notes[-1]
    assert not Repair.objects.exists()


def test_a_new_day_does_not_rebuild_the_system_prompt(app, tab, monkeypatch):
    tab.say("Today")
    tomorrow = timezone.now() + timedelta(days=1)
    monkeypatch.setattr(timezone, "now", lambda: tomorrow)
    assert goes_on(tab)
    assert app.sent[2].body["system"] == app.sent[0].body["system"]
    assert app.sent[2].raw.count(tomorrow.date().isoformat().encode()) == 1


def test_an_edit_or_a_summary_keeps_no_later_thinking(app, tab):
    tab.chat(6).edit(tab.branch[8], "Otherwise").do("compact")
    assert goes_on(tab)
    assert thinking_sent(app.sent[-2]) == []


def test_a_repair_never_leaves_a_gap_in_the_chain(app, tab):
    damage(tab.chat(5).replies[3])
    tab.say("Next").click(STRIP).chat(2)
    damage(tab.replies[2])
    tab.say("Next").click(STRIP).chat(1)
    assert app.statuses.count(400) == 2


def test_thinking_is_never_turned_into_text(app, tab, simulator):
    simulator.script(Script(thinking=["A private thought"]))
    tab.chat(2).do("compact").say("Next")
    assert [r.side for r in simulator.requests if b"private thought" in r.raw] == [""]


@pytest.mark.parametrize(
    "refusal",
    [
        Fault(429, error_body(BAD_SIGNATURE)),
        Fault(500, {"error": {"message": json.dumps(json.dumps(error_body(BAD_SIGNATURE)))}}),
        Fault(200, error_body(BAD_SIGNATURE)),
        Fault(
            502, "<html>Upstream: Invalid &#96;signature&#96; in &#96;thinking&#96; block</html>"
        ),
        Script(error_after="start", error=error_body(BAD_SIGNATURE)),
    ],
    ids=["as a 429", "nested", "as a 200", "as a page", "in the stream"],
)
def test_a_disguised_thinking_error_still_gets_its_remedy(app, tab, simulator, refusal):
    tab.chat(1)
    simulator.script(refusal)
    assert tab.say("Next").buttons == [STRIP]
    assert len(app.sent) == 2
    assert tab.click(STRIP).answer


def test_an_error_that_we_cannot_place_still_offers_a_way_on(app, tab, simulator):
    Preferences.objects.create(user=tab.user, strip_thinking_on_error=True)
    tab.chat(2)
    simulator.script(Fault(400, {"error": "上游请求失败"}))
    assert tab.say("Next").buttons == [STRIP, "Compact and retry", "Retry"]
    assert len(app.sent) == 3
    assert thinking_sent(tab.click(STRIP).app.sent[-1]) == []


def test_a_gateway_that_loses_the_beta_header_is_remembered(app, tab, simulator):
    simulator.lose_beta_header = True
    tab.chat(2).ask("choose", tools=["web_search"])
    app.restart()
    assert app.open(tab.user).say("Another chat").answer
    assert app.statuses == [400, 200, 200, 200]
    assert not tab.notes
    assert "list of tools had to change" in tab.say("Search it").notes[0]
    assert tab.answer


@pytest.mark.parametrize("moment", ["mid_tool", "before_result"])
def test_a_tool_call_stored_without_its_result(tab, simulator, moment):
    simulator.script(Script(hold_after=moment))
    tab.send("Search for darning", tools=["web_search"])
    tab.wait_for("Search")
    assert any("no result" in note for note in tab.stop().notes)
    assert goes_on(tab)


def test_search_results_that_are_refused_under_another_key(app, tab, monkeypatch):
    Preferences.objects.create(user=tab.user, strip_thinking_on_error=True)
    tab.say("Search for darning", tools=["web_search"]).say("Search again")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another-account")
    assert "search results were refused" in tab.say("Next").card
    assert any("plain text" in note for note in tab.click("Retry as plain text").notes)
    assert b"encrypted" not in app.sent[-1].raw
    assert tab.say("Later").app.statuses[-2:] == [200, 200]


def test_a_refused_image_is_left_out_only_after_a_click(app, tab, simulator):
    Preferences.objects.create(user=tab.user, strip_thinking_on_error=True)
    good, bad = picture(tab.user, "good.png", "blue"), picture(tab.user, "bad.png")
    tab.say("Look", files=[good.pk]).say("And this", files=[bad.pk])
    simulator.refuse_attachment = {bad.sha256}
    assert tab.say("Next").buttons == ["Retry without bad.png"]
    assert "Left out bad.png" in tab.click("Retry without bad.png").notes[0]
    assert [block["type"] for block in blocks_sent(app.sent[-1])].count("image") == 1
    assert len(thinking_sent(app.sent[-1])) == 1
    assert tab.say("Later").app.statuses == [200, 200, 400, 200, 200]


def test_a_file_that_has_gone_from_the_disk(app, tab, monkeypatch):
    tab.say("Look", files=[picture(tab.user).pk])
    monkeypatch.setattr(default_storage, "open", lambda *_: open(f"/{uuid4()}"))  # noqa: PTH123, SIM115
    assert "missing from the server" in tab.say("Next").card
    assert tab.click("Retry without photo.png").answer
    assert goes_on(tab)


def test_files_that_add_up_past_the_request_limit(app, tab, simulator):
    for name in ("old.txt", "new.txt"):
        content = (hashlib.sha256(name.encode()).hexdigest() * 300).encode()
        tab.say("Read", files=[attachments.store(tab.user.pk, name, content).pk])
    simulator.max_request_bytes = 30_000
    assert tab.say("Next").buttons == ["Retry without old.txt", "Compact and retry"]
    assert "too large" in tab.click("Retry without old.txt").notes[0]


def test_two_faults_take_one_click_each(app, tab, simulator):
    file = picture(tab.user)
    damage(tab.chat(3).say("Look", files=[file.pk]).replies[0])
    simulator.refuse_attachment = {file.sha256}
    tab.say("Next")
    assert tab.click(tab.buttons[0]).click(tab.buttons[0]).answer
    assert tab.say("Later").app.statuses[4:] == [400, 400, 200, 200]


def test_a_history_too_long_to_send_and_too_long_to_summarise_at_once(app, tab, simulator):
    for number in range(6):
        tab.say(f"Part {number}. " + "wool and linen " * 400)
    simulator.context_window = 2000
    assert tab.say("Next").buttons == ["Compact and retry"]
    assert tab.click("Compact and retry").answer
    summaries = [request for request in simulator.requests if request.side == "summary"]
    assert len(summaries) > 5
    for number in range(6):
        assert any(f"Part {number}.".encode() in r.raw for r in summaries if r.status == 200)


def test_a_refusal_is_shown_as_one_and_not_retried(app, tab, simulator):
    details = {"type": "refusal", "category": "cyber", "explanation": "Not this."}
    simulator.script(Script(text="Part of it", stop_reason="refusal", stop_details=details))
    assert "declined" in tab.say("Go").card
    assert "Not this." in tab.card
    assert (tab.buttons[0], len(app.sent)) == ("Reword your prompt", 1)
    assert goes_on(tab)
    assert b"Part of it" not in app.sent[1].raw


def test_continue_never_ends_the_request_on_a_reply(app, tab, simulator):
    simulator.script(Script(text="The first half", stop_reason="max_tokens"))
    assert tab.say("Go").buttons == ["Continue"]
    tab.click("Continue")
    assert [message["role"] for message in app.sent[1].body["messages"]][-1] == "user"
    assert goes_on(tab)


def test_a_double_send_and_two_tabs_at_once(app, tab):
    tab.say("First")
    tabs, same = [app.open(tab.user, tab.id) for _ in range(4)], uuid4()
    ids = [same, same, uuid4(), uuid4()]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda other, send_id: other.send("Again", send_id=send_id), tabs, ids))
    assert [message.role for message in tab.settle().branch] == ["user", "assistant"] * 4
    assert app.statuses == [200] * 4


def test_a_retired_model_offers_another(app, tab, simulator):
    tab.say("First", model="claude-sonnet-5")
    simulator.retired = {"claude-sonnet-5"}
    assert "not available" in tab.say("Next").card
    assert "Claude Opus 5.6 answers" in tab.click("Retry with Claude Opus 5.6").notes[0]
    assert tab.say("Later").app.statuses == [200, 404, 200, 200]

"""Failures that are not the history's fault."""

import json
from itertools import groupby

import pytest
from django.db import OperationalError

from chat.claude import exchange
from chat.models import Message, Preferences, Repair
from chat.replies import pacing, store
from chat.simulator import Fault, Script
from tests.support.tabs import Refused, error_body, thinking_sent
from tests.support.waiting import free_port, wait_until


@pytest.mark.parametrize(
    "failure",
    [
        Fault(429),
        Fault(500),
        Fault(529),
        Fault(503, "<html>Down</html>"),
        Fault.drop(),
        Script(error_after="start"),
        Script(end_after=2),
    ],
    ids=["429", "500", "529", "503", "dropped", "error event", "ended early"],
)
def test_a_passing_failure_is_retried_with_a_countdown(app, tab, simulator, failure):
    tab.chat(1)  # A new chat is watched only once it exists, and might miss the first wait.
    simulator.script(failure, failure, Script(thinking=["Once"], text="At last."))
    assert tab.say("Hello").answer == "At last."
    shown = [text for text, _ in groupby(status["text"] for status in tab.statuses)]
    assert shown == [shown[0], "Trying again…"] * 2
    assert len({request.raw for request in app.sent[1:]}) == 1
    assert thinking_sent(tab.say("Next").app.sent[-1])[1:] == ["Once"]


def test_the_retries_take_about_half_a_minute():
    assert 25 <= sum(exchange.RETRY_WAITS) <= 35


def test_a_failure_that_does_not_pass_ends_on_a_card(app, tab, simulator):
    simulator.script(*[Fault(529)] * 6)
    assert "overloaded" in tab.say("Hello").card
    assert tab.click("Retry").answer
    assert Message.objects.count() == 2


def test_the_countdown_follows_retry_after_and_can_be_stopped(app, tab, simulator):
    simulator.script(Fault(429, headers={"retry-after": "25"}))
    tab.send("Hello")
    wait_until(lambda: tab.statuses)
    assert 10 < tab.statuses[0]["wait"] <= 25
    assert tab.do("stop").buttons == ["Retry"]
    assert len(app.sent) == 1


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault(401, error_body("invalid x-api-key", "authentication_error")), "key was refused"),
        (Fault(402, error_body("Pay up", "billing_error")), "spend limit"),
        (Fault(403, error_body("No", "permission_error")), "no permission"),
        (Fault(400, error_body("Your credit balance is too low to access the API")), "spend limit"),
        (
            Fault(429, {"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}),
            "spend limit",
        ),
        (Fault(429, headers={"retry-after": "3600"}), "rate limit"),
        (Fault(500, headers={"x-should-retry": "false"}), "server error"),
        (Fault(404, "<html>Nothing here</html>"), "base URL"),
        (Fault(200, "<html>Please sign in to the Wi-Fi</html>"), "base URL"),
    ],
)
def test_other_failures_name_their_cause_offer_retry_and_strip_nothing(
    app, tab, simulator, fault, words
):
    Preferences.objects.create(user=tab.user, strip_thinking_on_error=True)
    tab.chat(1)
    simulator.script(fault)
    assert words in tab.say("Next").card
    assert (tab.buttons, len(app.sent)) == (["Retry"], 2)
    assert tab.click("Retry").answer
    assert app.sent[2].raw == app.sent[1].raw
    assert not Repair.objects.exists()


def test_an_unreachable_server_gets_a_card_and_the_prompt_is_kept(tab, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{free_port()}")
    assert "could not be reached" in tab.say("Anyone there?").card
    assert "Anyone there?" in tab.text


def test_a_key_that_a_gateway_quotes_back_never_reaches_the_page(tab, simulator, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key-for-this-test")
    simulator.script(Fault(401, {"error": "Bad key made-up-key-for-this-test"}))
    assert "Bad key [hidden]" in tab.say("Hello").card


@pytest.mark.parametrize(
    ("message", "is_corrected"),
    [
        ("cache_control: Extra inputs are not permitted", lambda b: "cache_control" not in b),
        (
            "thinking.adaptive.display: Extra inputs are not permitted",
            lambda b: "display" not in b["thinking"],
        ),
        ("This model does not support effort level 'max'.", lambda b: "output_config" not in b),
        (
            "max_tokens: 64000 > 4096, which is the maximum allowed",
            lambda b: b["max_tokens"] == 4096,
        ),
        (
            "Unexpected value(s) for the `anthropic-beta` header",
            lambda b: "block_binding" not in b["thinking"],
        ),
    ],
)
def test_a_refused_parameter_is_corrected_without_a_click_and_remembered(
    app, tab, simulator, message, is_corrected
):
    simulator.script(Fault(400, error_body(message)))
    tab.say("Hello", effort="max").say("Next")
    assert app.statuses == [400, 200, 200]
    assert [is_corrected(request.body) for request in app.sent] == [False, True, True]


def test_a_correction_that_did_not_help_is_not_remembered(app, tab, simulator):
    simulator.script(*[Fault(400, error_body("cache_control: Extra inputs are not permitted"))] * 2)
    assert "refused a setting" in tab.say("Hello").card
    assert "cache_control" in tab.click("Retry").app.sent[-1].body


def test_the_answer_is_shortened_when_only_its_allowance_overflows(app, tab, simulator):
    overflow = "input length and `max_tokens` exceed context limit: 150000 + 64000 > 200000"
    simulator.script(Fault(400, error_body(overflow)))
    assert tab.say("Hello").answer
    assert app.sent[1].body["max_tokens"] == 50_000


def test_every_real_error_gets_the_right_remedy(app, owner, simulator, reference):
    Preferences.objects.create(user=owner, strip_thinking_on_error=True)
    cases = [json.loads(line) for line in (reference / "cases/errors.jsonl").open()]
    assert len(cases) >= 59
    for case in cases:
        tab = app.open(owner).chat(2)
        simulator.reset()
        simulator.script(Fault(case["status"], case["body"]))
        tab.say("Next")
        is_stripped = len(thinking_sent(app.sent[-1])) < 2
        assert is_stripped == case["strip_helps"], case["id"]
        assert tab.answer or tab.buttons, case["id"]
        assert "Retry without thinking blocks" not in tab.buttons, case["id"]
        if case["kind"] == "context_overflow":
            assert tab.click("Compact and retry").answer, case["id"]


def disk_is_full(*_, **__):
    raise OperationalError("database or disk is full")


def test_a_reply_that_cannot_be_saved_says_so_and_is_saved_once_it_can_be(tab, monkeypatch):
    monkeypatch.setattr("chat.replies.running.SAVE_RETRY_WAIT", 0.01)
    with monkeypatch.context() as outage:
        outage.setattr(store, "finish", disk_is_full)
        tab.send("Hello")
        wait_until(lambda: any(status["alarm"] for status in tab.statuses))
        assert tab.last.state == Message.State.RUNNING
    assert tab.settle().answer


def test_a_prompt_that_cannot_be_saved_is_refused(tab, monkeypatch):
    monkeypatch.setattr(Message, "save", disk_is_full)
    with pytest.raises(Refused, match="not saved"):
        tab.send("Hello")


def test_a_reply_ends_and_is_named_however_long_a_heavy_load_lasts(tab, monkeypatch):
    monkeypatch.setattr(pacing.Pacing, "pressure", 1)
    monkeypatch.setattr(pacing, "LONGEST_DELAY", 0.01)
    assert tab.say("Hello").last.state == "done"
    assert tab.conversation.has_final_title


def test_a_reply_that_cannot_be_rendered_still_ends_and_shows_its_text(tab, simulator, monkeypatch):
    monkeypatch.setattr("chat.rendering.body._html", None)
    simulator.script(Script(text="**Kept** <b>"))
    assert tab.say("Hello").answer == "**Kept** <b>"
    assert tab.last.state == "done"


def test_a_gateway_that_ignores_the_request_for_a_stream(tab, simulator):
    content = [{"type": "text", "text": "All at once."}]
    whole = {"type": "message", "content": content, "stop_reason": "end_turn", "usage": {}}
    simulator.script(Fault(200, json.dumps(whole, indent=1)))
    assert tab.say("Hello").answer == "All at once."


def test_a_stream_with_oddly_typed_fields_is_still_stored(tab, simulator):
    events = [
        {"type": "message_start", "message": {"model": 7, "usage": {"input_tokens": "many"}}},
        {
            "type": "content_block_start",
            "index": 0,
            "content_block": {"type": "text", "text": "Hi"},
        },
        {"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": "No"}},
        {"type": "message_stop"},
    ]
    simulator.script(Fault(200, "".join(f"data: {json.dumps(event)}\n\n" for event in events)))
    assert "declined" in tab.say("Hello").card
    assert tab.answer == "Hi"


@pytest.mark.parametrize("how", ["end_after", "cut_after", "hold_after"])
def test_a_busy_server_batches_frames_and_loses_no_word(app, tab, simulator, monkeypatch, how):
    monkeypatch.setattr(pacing.Pacing, "pressure", pacing.STRAINED)
    words = " ".join(f"w{number}" for number in range(60))
    simulator.script(Script(text=words, pace=0.005, **{how: "before_stop"}))
    tab.send("Count")
    tab.wait_for("w59") if how == "hold_after" else tab.settle()
    assert tab.do("stop").answer == words
    assert len([frame for frame in tab.frames if frame.get("ops")]) < 40
    assert tab.say("Next").answer


@pytest.mark.parametrize(("seconds", "words"), [("600", "10 minutes"), ("7200", "2 hours")])
def test_a_long_wait_is_named_on_the_card(tab, simulator, seconds, words):
    simulator.script(Fault(429, headers={"retry-after": seconds}))
    assert f"It asked for a wait of {words}." in tab.say("Hello").card
    assert "a minute or two" not in tab.card


def test_what_claude_sees_says_what_a_change_of_model_may_cost(tab):
    def seen(model):
        tab.ask("choose", model=model)
        return tab.client.get(f"/c/{tab.id}/seen/").text

    tab.chat(2, model="claude-sonnet-5-5")
    assert "may not be able to read 2 thinking blocks" in seen("claude-haiku-5-5")
    assert "may not be able" not in seen("claude-opus-5-5")

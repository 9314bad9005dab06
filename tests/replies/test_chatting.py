import json
from uuid import uuid4

import pytest

from chat.actions import chatting
from chat.models import Conversation, Message, SiteSettings
from chat.simulator import Fault, Script
from tests.support.tabs import Refused, blocks_sent, error_body, thinking_sent
from tests.support.waiting import wait_until

AWKWARD = [
    "",
    "  padded \n",
    "nul \0 inside",
    "北京 مرحبا 🧵 \u2028 e\u0301",
    '"quotes" \\ </script>',
]


def test_a_prompt_gets_an_answer_with_its_thinking(tab, simulator):
    simulator.script(Script(thinking=["Weighing it up."], text="Use a **whip** stitch."))
    tab.say("How do I mend a seam?")
    assert tab.answer == "Use a whip stitch."
    assert "Weighing it up." in tab.find(".//details")[0].text_content()
    assert (tab.card, tab.notes) == ("", [])


def test_a_request_asks_for_summaries_errors_and_caching(app, tab):
    tab.say("Hello", effort="high")
    (request,) = app.sent
    assert request.body["thinking"] == {
        "type": "adaptive",
        "display": "summarized",
        "block_binding": {"prefix_mismatch_behavior": "error"},
    }
    assert request.body["output_config"] == {"effort": "high"}
    assert request.body["cache_control"] == {"type": "ephemeral"}
    assert request.body["model"] == "claude-opus-5-6"


@pytest.mark.parametrize("text", AWKWARD)
def test_blocks_go_back_exactly_as_they_came_after_a_restart_too(app, tab, simulator, text):
    simulator.script(Script(thinking=[text], redacted=1, text=f"Answer {text}"))
    tab.say("First")
    app.restart()
    tab.say("Second")
    replayed = app.sent[1].body["messages"][1]["content"]
    assert replayed == tab.replies[0].blocks
    assert text in thinking_sent(app.sent[1])
    assert replayed[-1]["text"] == f"Answer {text}"
    assert app.statuses == [200, 200]


def test_every_model_answers_at_the_first_attempt_in_one_conversation(app, tab):
    tab.say("Hello")
    tab.ask("catalog")
    wait_until(lambda: any(frame["type"] == "catalog" for frame in tab.frames))
    (catalog,) = [frame for frame in tab.frames if frame["type"] == "catalog"]
    assert len(catalog["models"]) > 5
    for model in catalog["models"] * 2:
        tab.ask("choose", model=model["id"], effort="xhigh", instructions=f"Be {uuid4()}.")
        tab.say("Again")
    assert set(app.statuses) == {200}


def test_the_newest_haiku_names_the_conversation(tab, simulator):
    simulator.script(Script(text='"Mending <b>seams</b>."', side=True))
    tab.say("How do I mend a seam?").say("And a hem?")
    (request,) = [request for request in simulator.requests if request.side == "title"]
    assert request.body["model"] == "claude-haiku-5-5"
    assert tab.thread["title"] == "Mending <b>seams</b>"


def test_the_conversations_model_names_it_when_haiku_will_not(tab, simulator):
    refused = Fault(403, error_body("No access", "permission_error"), side=True)
    simulator.script(refused, Script(text="Seams", side=True))
    assert tab.say("How do I mend a seam?").thread["title"] == "Seams"


def test_a_title_that_the_person_gave_meanwhile_stays(tab, simulator):
    simulator.script(Script(hold_after="mid_text"))
    tab.send("Hello")
    tab.client.post(f"/c/{tab.id}/rename/", {"title": "Mine"})
    wait_until(lambda: simulator.holding)
    simulator.release()
    assert tab.settle().thread["title"] == "Mine"


def test_a_later_system_prompt_does_not_reach_an_old_conversation(app, tab):
    tab.say("First")
    SiteSettings(pk=1, system_prompt="Something new").save()
    tab.say("Second")
    assert app.sent[1].body["system"] == app.sent[0].body["system"]
    app.open(tab.user).say("Another chat")
    assert app.sent[2].body["system"].startswith("Something new")


def test_a_reply_goes_on_when_the_tab_closes(app, owner, simulator):
    simulator.script(Script(text="alpha beta gamma delta", hold_after="mid_text"))
    first = app.open(owner)
    first.send("Count")
    wait_until(lambda: simulator.holding)
    app.close_tabs()
    simulator.release()
    assert app.open(owner, first.id).settle().answer == "alpha beta gamma delta"


def test_a_second_tab_gets_a_snapshot_and_then_the_next_numbers(app, tab, simulator):
    simulator.script(Script(text="alpha beta gamma delta", hold_after="mid_text"))
    tab.send("Count")
    tab.wait_for("alpha")
    second = app.open(tab.user, tab.id)
    simulator.release()
    frames = [frame for frame in second.settle().frames if "number" in frame]
    frames = frames[[frame["type"] for frame in frames].index("snapshot") :]
    assert "alpha" in json.dumps(frames[0]["ops"])
    assert [f["number"] - frames[0]["number"] for f in frames] == list(range(len(frames)))
    assert second.articles == tab.settle().articles


def test_stop_closes_the_connection_and_keeps_the_text(app, tab, simulator):
    simulator.script(Script(text="alpha beta gamma delta", hold_after="mid_text"))
    tab.send("Count")
    tab.wait_for("alpha")
    tab.stop()
    wait_until(lambda: app.sent[0].disconnected)
    assert tab.answer.startswith("alpha")
    assert tab.buttons == ["Continue", "Retry"]
    assert tab.last.usage["estimated"]


def test_a_prompt_sent_during_a_reply_waits_in_sight_and_then_goes(app, tab, simulator):
    simulator.script(Script(hold_after="mid_text"))
    tab.send("First")
    wait_until(lambda: simulator.holding)
    tab.send("Second")
    tab.send("Third", send_id=(unwanted := uuid4()))
    wait_until(lambda: [q["text"] for q in tab.thread.get("queue", [])] == ["Second", "Third"])
    tab.ask("cancel", send_id=unwanted)
    simulator.release()
    tab.settle()
    assert [b["text"] for b in blocks_sent(app.sent[-1], "user")] == ["First", "Second"]
    assert app.statuses == [200, 200]


def test_markup_in_a_prompt_a_reply_and_a_title_stays_text(tab, simulator):
    markup = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
    simulator.script(Script(text=markup), Script(text=markup, side=True))
    tab.say(markup)
    assert tab.text.count(markup) == 2
    assert "<img src=x" not in tab.client.get(f"/c/{tab.id}/").text


@pytest.mark.parametrize(
    ("text", "reason"),
    [(" \n", "empty"), ("x" * (chatting.LONGEST_PROMPT + 1), "too long")],
    ids=["empty", "oversized"],
)
def test_an_empty_or_oversized_prompt_is_refused_and_leaves_nothing(tab, text, reason):
    with pytest.raises(Refused, match=reason):
        tab.send(text)
    assert not Conversation.objects.exists()


@pytest.mark.parametrize(
    "frame",
    [
        "not json",
        b"\xff\x00",
        "[]",
        "[" * 100_000,
        '{"type": 7}',
        '{"type": "__init__"}',
        '{"type": "send", "send_id": "nope", "text": "hi"}',
        '{"type": "send", "send_id": "%s", "text": ["hi"]}' % uuid4(),  # noqa: UP031
        '{"type": "retry", "conversation": "%s", "message": 1e99}' % uuid4(),  # noqa: UP031
        '{"type": "watch", "conversation": "%s", "stamps": [[1]]}' % uuid4(),  # noqa: UP031
    ],
    ids=range(10),
)
def test_a_malformed_frame_is_refused_and_the_socket_lives_on(tab, frame):
    with pytest.raises(Refused, match=r"could not read|does not know"):
        tab.send_raw(frame)
    assert tab.say("Still there?").answer


@pytest.mark.parametrize(
    "origin", ["http://evil.example", "http://testserver:81", "null", "", "http://["]
)
def test_a_socket_from_another_origin_is_refused(app, owner, origin):
    assert not app.open(owner, origin=origin).is_open


def test_a_socket_needs_a_session(app):
    assert not app.open(None).is_open


def test_signing_out_closes_that_sessions_sockets_only(app, tab):
    elsewhere = app.open(tab.user)
    tab.client.post("/accounts/logout/")
    wait_until(lambda: tab.close_code == 4401)
    assert elsewhere.say("Hello").answer


def test_deactivation_closes_sockets_and_stops_replies(app, tab, simulator):
    simulator.script(Script(hold_after="mid_text"))
    tab.send("Hello")
    wait_until(lambda: simulator.holding)
    tab.user.is_active = False
    tab.user.save()
    wait_until(lambda: tab.close_code == 4401 and tab.last.state == Message.State.STOPPED)
    wait_until(lambda: app.sent[0].disconnected)


def test_a_flood_of_frames_is_refused(tab, monkeypatch):
    monkeypatch.setattr("chat.consumers.page.FRAMES_PER_SECOND", 0)
    with pytest.raises(Refused, match="Too many requests"):
        [tab.ask("ping") for _ in range(201)]


def test_a_person_can_have_only_so_many_replies_running(app, tab, stranger, simulator, monkeypatch):
    monkeypatch.setattr(chatting, "MOST_RUNNING", 1)
    simulator.script(Script(hold_after="mid_text"))
    tab.send("First")
    wait_until(lambda: simulator.holding)
    with pytest.raises(Refused, match="replies running"):
        app.open(tab.user).send("Second")
    app.open(stranger).send("Mine is not counted")
    assert Conversation.objects.count() == 2

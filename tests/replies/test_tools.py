import json

import pytest

from chat import attachments
from chat.actions import deletion
from chat.claude.rounds import rounds_of
from chat.claude.tools import tool_key
from chat.models import Preferences, RemoteFile, SiteSettings
from chat.replies import loop
from chat.server import housekeeping
from chat.simulator import Script
from tests.support.tabs import blocks_sent, thinking_sent

ALL = ["web_search", "web_fetch", "code_execution"]


def types_sent(request):
    return [block["type"] for block in blocks_sent(request)]


def test_tools_are_off_until_switched_on_and_the_switches_carry_over(app, tab):
    assert "tools" not in tab.say("Hello").app.sent[0].body
    tab.ask("choose", tools=["web_search"])
    assert Preferences.of(tab.user.pk).tools == ["web_search"]


def test_a_search_is_shown_charged_and_replayed_but_its_payload_stays_on_the_server(app, tab):
    tab.say("Search for darning", tools=["web_search"]).say("Thanks")
    reply = tab.replies[0]
    assert reply.usage["searches"] >= 1
    assert app.sent[1].body["messages"][1]["content"] == reply.blocks
    (results, *_) = [b["content"] for b in reply.blocks if b["type"] == "web_search_tool_result"]
    assert results[0]["title"] in tab.text
    assert results[0]["encrypted_content"] not in "".join(tab.raw)


@pytest.mark.parametrize(
    "model", ["claude-opus-5-6", "claude-sonnet-4-6", "claude-haiku-4-5-20251001"]
)
def test_switching_tools_is_never_refused_and_keeps_thinking(app, tab, model):
    tab.say("Hello", model=model)
    for tools in (ALL, ALL[:1], [], ALL[2:], ALL[1:2]):
        tab.ask("choose", tools=tools)
        tab.say("Search, fetch or run")
    assert [request.error for request in app.sent] == [""] * 6
    assert len(thinking_sent(app.sent[-1])) >= 5
    assert not tab.notes


def test_the_searches_of_a_stopped_reply_are_charged(tab, simulator):
    simulator.script(Script(hold_after="before_stop"))
    tab.send("Search for darning", tools=["web_search"])
    tab.wait_for("example.")
    assert tab.stop().last.usage["searches"] >= 1


def test_a_withdrawal_wins_over_the_frozen_list_with_a_note(app, tab):
    tab.say("Search for darning", tools=ALL[:2])
    SiteSettings(pk=1, web_search=False).save()
    tab.say("Search again").say("And again")
    assert [tool_key(tool) for tool in app.sent[1].body["tools"]] == ["web_fetch"]
    assert "list of tools had to change" in tab.notes[0]
    assert "Web search is no longer available" in tab.notes[1]
    assert (len(tab.notes), app.statuses) == (2, [200] * 3)


def test_a_paused_turn_resumes_by_itself_as_one_reply(app, tab):
    tab.say("Search and pause", tools=["web_search"])
    assert [request.body["messages"][-1]["role"] for request in app.sent] == ["user", "assistant"]
    assert (len(tab.branch), tab.last.stop_reason, tab.notes) == (2, "end_turn", [])
    assert tab.say("Next").app.statuses == [200] * 3


def test_a_paused_turn_that_opened_without_thinking_goes_on_without_it(app, tab, simulator):
    simulator.script(Script(thinking=[]))
    tab.say("Search and pause", tools=["web_search"], model="claude-haiku-4-5-20251001")
    assert app.statuses == [200] * 2


def test_pauses_are_capped(app, tab, monkeypatch):
    monkeypatch.setattr(loop, "MOST_PAUSES", 0)
    assert tab.say("Search and pause", tools=["web_search"]).buttons == ["Continue"]
    assert tab.click("Continue").app.statuses == [200] * 2


def test_data_files_reach_the_sandbox_once_and_its_files_are_kept(app, tab):
    data = attachments.store(tab.user.pk, "rain.csv", b"day,mm\n1,4\n")
    tab.say("Plot it", tools=["code_execution"], files=[data.pk]).say("Plot it again")
    assert types_sent(app.sent[1]).count("container_upload") == 1
    assert app.sent[1].body["container"]["id"] == tab.replies[0].container != ""
    (plot, _) = tab.find(".//article[contains(@class, 'reply')]//img/@src")
    assert tab.client.get(plot)["Content-Type"] == "image/png"
    assert "file_" not in "".join(tab.raw)


def test_a_sandbox_that_is_gone_is_replaced_with_a_note(app, tab, simulator):
    tab.say("Run something", tools=["code_execution"])
    simulator.expire_containers = True
    assert "sandbox is gone" in tab.say("Run more").notes[0]
    tab.say("And more")
    assert app.sent[-1].body["container"]["id"] == tab.replies[1].container
    assert [status == 200 for status in app.statuses] == [True, False, True, True]


def test_an_upload_that_has_expired_is_handed_over_again(app, tab, simulator):
    data = attachments.store(tab.user.pk, "rain.csv", b"day,mm\n1,4\n")
    tab.say("Hello", tools=["code_execution"], files=[data.pk])
    simulator.expire_files = True
    assert tab.say("Next").click("Retry with a fresh copy").answer
    assert types_sent(tab.say("Later").app.sent[-1]).count("container_upload") == 1
    assert app.statuses[-2:] == [200, 200]


def test_switching_the_sandbox_off_after_an_upload(app, tab):
    data = attachments.store(tab.user.pk, "rain.csv", b"day,mm\n1,4\n")
    tab.say("Plot it", tools=["code_execution"], files=[data.pk]).ask("choose", tools=[])
    tab.chat(2).ask("choose", tools=["code_execution"])
    assert set(tab.chat(2).app.statuses) == {200}


def test_deleting_a_conversation_deletes_its_copies_at_the_api(app, tab, simulator, monkeypatch):
    data = attachments.store(tab.user.pk, "rain.csv", b"day,mm\n1,4\n")
    tab.say("Plot it", tools=["code_execution"], files=[data.pk])
    copies = {f"/v1/files/{remote.file_id}" for remote in RemoteFile.objects.all()}
    assert len(copies) == 3
    deletion.erase_user(tab.user)
    app.call(housekeeping.delete_remote_files())
    assert {request.path for request in simulator.requests if request.method == "DELETE"} == copies


def test_a_fallback_shows_as_one_and_the_conversation_goes_on(app, tab):
    SiteSettings(pk=1, fallback_on_refusal=True).save()
    tab.say("Please refuse")
    assert "fallback" in [block["type"] for block in tab.last.blocks]
    assert tab.last.model != tab.conversation.model
    tab.say("Next")
    SiteSettings(pk=1, fallback_on_refusal=False).save()
    assert tab.say("Later").app.statuses == [200] * 3


def without_callers(blocks):
    """The recording clients left out `caller`, and one changed the punctuation of titles."""
    dropped = {"caller", "title"}
    return json.loads(
        json.dumps(blocks), object_hook=lambda o: {k: v for k, v in o.items() if k not in dropped}
    )


def test_every_recording_plays_through_and_is_replayed_verbatim(app, owner, simulator, reference):
    streams = sorted((reference / "recordings").glob("*.sse"))
    assert len(streams) >= 13
    for path in streams:
        if path.name == "pause-turn.2.sse":
            continue
        simulator.reset()
        parts = [path, path.with_name("pause-turn.2.sse")] if "pause" in path.name else [path]
        simulator.script(*(Script(sse=part.read_bytes()) for part in parts))
        tab = app.open(owner).say("Play", tools=ALL[:3])
        reply = tab.last
        assert reply.state == "done", path.name
        tab.say("Next")
        assert set(app.statuses) == {200}, (path.name, app.sent[-1].error)
        replayed = app.sent[-1].body["messages"][1]["content"]
        assert (replayed == rounds_of(reply.blocks)[0].said) == (reply.stop_reason != "refusal"), (
            path.name
        )
        second = path.with_name(path.name.replace("1.sse", "2.request.json"))
        if second != path:
            recorded = json.loads(second.read_text())["messages"][1]["content"]
            ours = app.sent[1].body["messages"][1]["content"]
            assert without_callers(ours) == without_callers(recorded), path.name

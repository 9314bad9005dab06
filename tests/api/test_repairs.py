import copy

import pytest
from django.core import serializers

from chat.actions.accounts import set_preferences
from chat.models import Charge, ClientRepair
from chat.simulator import Fault, Script
from tests.api.helpers import (
    BINDING_BETA,
    Agent,
    assistant,
    blocks_of,
    hello,
    link_in,
    stuck,
    thinking_in,
    user,
    words_of,
)
from tests.claude.transcripts.builders import FAULTS, PIXEL, text

TOOLS = [{"name": "look", "input_schema": {"type": "object"}}]
CALL = {"type": "tool_use", "name": "look", "input": {}}


@pytest.fixture
def automatic(agent):
    set_preferences(agent.user.pk, strip_thinking_on_error=True)
    return agent


def test_with_the_preference_off_the_client_gets_the_apis_words_and_a_link(agent, app):
    body = stuck()
    refused = agent.post(body)
    assert (refused.status_code, app.statuses) == (400, [400])
    assert words_of(refused).startswith(app.sent[0].error)
    assert link_in(agent.post(body)) == link_in(refused)
    assert "Retry without thinking blocks" in agent.click(refused)
    assert app.statuses == [400, 400]  # The click itself sends nothing.

    body["messages"].append(user("Are you there?"))
    mended = agent.carry_on(body)
    assert mended.headers["threadmend-repair"] == f"left out 2 thinking blocks ({link_in(refused)})"
    assert "You allowed this" in agent.browser.get(link_in(refused)).content.decode()
    assert ClientRepair.objects.get().state == "mended"


@pytest.mark.parametrize(("fault", "kept"), [("E1", 2), ("E2", 2), ("E3", 3)])
def test_a_repair_is_remembered_with_newer_thinking_and_a_warm_cache(automatic, app, fault, kept):
    body = stuck(fault, cache_control={"type": "ephemeral"})
    body["messages"][-1] = user("A long prompt. " * 300)
    for _ in range(3):
        response = automatic.carry_on(body)
    assert app.statuses == [400, 200, 200, 200]
    assert len(thinking_in(app.sent[-1].body)) == kept + 2
    assert "left out" in response.headers["threadmend-repair"]
    assert Charge.objects.latest("pk").cache_read > 1000
    assert automatic.count(body).status_code == 200


def test_a_repair_outlasts_moved_cache_marks_and_the_preference(automatic, app):
    body = stuck()
    automatic.carry_on(body)
    set_preferences(automatic.user.pk, strip_thinking_on_error=False)
    body["messages"][0]["content"] = body["messages"][0]["content"][0]["text"]
    body["messages"][2]["content"][0]["cache_control"] = {"type": "ephemeral"}
    Agent(app, automatic.user).carry_on(body)
    assert app.statuses == [400, 200, 200]


def test_a_repair_serves_an_open_tool_loop_and_the_clients_own_compaction(automatic, app):
    body = hello(tools=TOOLS, stream=True)
    for turn in range(4):
        call = CALL | {"id": f"toolu_{turn}"}
        app.simulator.script(Script(blocks=[{"type": "thinking", "thinking": "Hm."}, call]))
        blocks = blocks_of(automatic.post(body))
        result = {"type": "tool_result", "tool_use_id": blocks[-1]["id"], "content": "Seen"}
        body["messages"] += [assistant(blocks), user([result])]
        if turn == 0:
            blocks[0]["signature"] = blocks[0]["signature"][:-8]
    assert app.statuses == [200, 400, 200, 200, 200]
    assert len(thinking_in(app.sent[-1].body)) == 2
    body["messages"][-1]["content"].append(text("Summarise all this."))
    assert automatic.post(body).status_code == 200
    assert app.statuses[5:] == [200]


def test_a_fork_gets_its_own_repair_and_leaves_the_first_branch_whole(automatic, app):
    body = stuck("E1")
    fork = copy.deepcopy(body) | {"messages": [*body["messages"][:6], user("Another way")]}
    automatic.carry_on(body)
    automatic.carry_on(fork)
    automatic.carry_on(body)
    automatic.carry_on(fork)
    assert app.statuses == [400, 200, 400, 200, 200, 200]


def test_repairs_stack(automatic, app):
    body = stuck()
    automatic.carry_on(body)
    automatic.carry_on(body)
    body["messages"][-2]["content"][0]["signature"] = "c2ln"
    automatic.carry_on(body)
    assert automatic.carry_on(body).headers["threadmend-repair"].count("left out") == 2
    assert app.statuses == [400, 200, 200, 400, 200, 200]


def test_system_messages_in_the_history_cost_no_more_thinking(automatic, app):
    body = hello(stream=True)
    for _ in range(5):
        body["messages"].append({"role": "system", "content": "A reminder."})
        automatic.carry_on(body)
    thinking_in(body)[1]["signature"] = "c2ln"
    automatic.carry_on(body)
    assert (app.statuses[5:], len(thinking_in(app.sent[-1].body))) == ([400, 200], 3)


def test_half_an_emoji_is_mended_after_a_click(agent, app):
    body = hello(messages=[user("Cut \ud83d")], stream=True)
    agent.click(agent.post(body))
    agent.carry_on(body)
    agent.carry_on(body)
    assert app.statuses == [400, 400, 200, 200]


def test_counting_tokens_is_mended_too(automatic, app):
    assert automatic.count(stuck()).status_code == 200
    assert automatic.post(stuck()).status_code == 200
    assert app.statuses == [200]


def test_a_repair_and_its_card_are_one_persons(automatic, app, stranger):
    automatic.post(stuck())
    theirs = Agent(app, stranger)
    refused = theirs.post(stuck())
    assert refused.status_code == 400
    assert automatic.browser.post(link_in(refused)).status_code == 404
    assert theirs.post(stuck()).status_code == 400


@pytest.mark.parametrize("fault", sorted(FAULTS.keys() - {"only thinking"}))
def test_other_faults_wait_for_a_click_even_with_the_preference_on(automatic, app, fault):
    body = hello(messages=copy.deepcopy(FAULTS[fault]), stream=True)
    refused = automatic.post(body)
    assert app.statuses == [400]
    assert 'role="alert"' in automatic.click(refused)
    automatic.carry_on(body)
    sends = len(app.sent)
    automatic.carry_on(body)
    assert app.statuses[sends:] == [200]


def test_a_click_holds_when_the_client_adds_its_next_prompt_to_the_refused_message(agent, app):
    app.simulator.refuse_attachment = lambda data: True
    body = hello(messages=[user([PIXEL, text("What is this?")])], stream=True)
    assert "Retry without the refused files" in agent.click(agent.post(body))
    body["messages"][0]["content"].append(text("Hello?"))
    agent.carry_on(body)
    agent.carry_on(body)
    assert app.statuses == [400, 400, 200, 200]


def test_a_repair_that_the_api_never_accepts_is_not_kept(agent, app):
    refused = agent.post(stuck())
    agent.click(refused)
    error = {"type": "error", "error": {"type": "invalid_request_error"}}
    error["error"]["message"] = app.sent[0].error
    app.simulator.script(*[Fault(400, error)] * 7)
    again = agent.post(stuck())
    assert "none helped" in words_of(again)
    assert len({sent.raw for sent in app.sent[1:]}) == len(app.sent[1:]) <= 4
    assert "Did not help" in agent.browser.get(link_in(again)).content.decode()


def test_thinking_that_the_api_drops_is_listed_once(agent):
    binding = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    for _ in range(2):
        response = agent.post(stuck("E1", thinking=binding), {"anthropic-beta": BINDING_BETA})
        assert response.status_code == 200
    page = agent.browser.get("/repairs/").content.decode()
    assert page.count("Dropped by the API") == 1
    assert "OpenCode" in page
    assert "Left out 2 thinking blocks" in page
    assert agent.browser.get(ClientRepair.objects.get().get_absolute_url()).status_code == 200


def test_nothing_of_the_clients_text_is_stored(agent, app):
    body = stuck()
    words = "messages.3.content.0: Invalid `signature` in `thinking` block 'private words'"
    app.simulator.script(Fault(400, {"type": "error", "error": {"message": words}}))
    agent.click(agent.post(body))
    waiting = serializers.serialize("json", ClientRepair.objects.all())
    agent.carry_on(body)
    stored = waiting + serializers.serialize("json", ClientRepair.objects.all())
    assert "messages.3.content.0" in stored
    assert not any(word in stored for word in ("private", "folded", "signed"))

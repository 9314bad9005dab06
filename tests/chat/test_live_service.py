"""Against Anthropic's service, for a few cents: THREADMEND_LIVE_KEY=… pytest -m live"""

import os

import pytest

from chat.claude.blocks import is_thinking
from tests.support.tabs import damage

pytestmark = pytest.mark.live
PUZZLE = "How many primes lie between 400 and 500? Think it through, then give only the number."


@pytest.fixture
def tab(app, owner, monkeypatch):
    if not (key := os.environ.get("THREADMEND_LIVE_KEY")):
        pytest.skip("THREADMEND_LIVE_KEY is not set")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    tab = app.open(owner).say(PUZZLE, effort="high")
    assert any(map(is_thinking, tab.last.blocks)), tab.card
    return tab


def test_thinking_is_accepted_on_replay_and_after_new_instructions(tab):
    tab.say("And between 500 and 600?").ask("choose", instructions="Answer in words.")
    assert tab.say("And between 600 and 700?").answer
    assert [reply.failure for reply in tab.replies] == [None] * 3


def test_a_damaged_signature_is_repaired_with_one_click(tab):
    damage(tab.last)
    assert tab.say("Thank you.").click("Retry without thinking blocks").answer

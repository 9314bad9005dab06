"""The person's date, Continue on an earlier reply, and costs in cents."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest

from chat import usage
from chat.simulator import Script
from tests.support.tabs import blocks_sent
from tests.support.waiting import wait_until

OFFERS = ".//button[@data-do='offer']/text()"


def test_claude_is_told_the_date_of_the_device_that_asks(app, tab, monkeypatch):
    class Clock:
        now = staticmethod(lambda: datetime(2031, 5, 6, 3, tzinfo=UTC))

    monkeypatch.setattr("chat.models.people.timezone", Clock)
    for zone in ["America/Denver", "Asia/Tokyo", "America/Denver", "America/Lima", "No/Where"]:
        tab.say("What day is it?", zone=zone)
    assert "2031-05-05" in str(app.sent[-1].body["system"])
    assert [b["text"] for b in blocks_sent(app.sent[-1], "user") if "2031" in b["text"]] == [
        "[Today's date is 2031-05-06.]",
        "[Today's date is 2031-05-05, in the user's present time zone.]",
    ]


@pytest.mark.parametrize("what_follows", ["a queued prompt", "a summary"])
def test_a_cut_reply_can_be_continued_once_whatever_follows(app, tab, simulator, what_follows):
    simulator.script(Script(text="Once upon a", stop_reason="max_tokens", hold_after="mid_text"))
    tab.send("Tell a story")
    wait_until(lambda: simulator.holding)
    if what_follows == "a queued prompt":
        tab.send("And a poem")
    simulator.release()
    tab.settle()
    if what_follows == "a summary":
        tab.do("compact")
    assert tab.find(OFFERS) == ["Continue"]
    before = len(tab.branch)
    for _ in range(2):
        tab.do("carry_on", message=tab.branch[1].pk, send_id=uuid4())
    assert len(tab.branch) == before + 2
    assert blocks_sent(app.sent[-1], "user")[-1]["text"].endswith("ended with:\n\nOnce upon a")
    assert tab.find(OFFERS) == []


@pytest.mark.parametrize(
    ("tally", "shown"),
    [
        ({"cost": "0.0349"}, "$0.03"),
        ({"cost": "0.996"}, "$1.00"),
        ({"cost": "0.0042"}, "under $0.01"),
        ({"cost": "0"}, "$0.00"),
        ({"cost": None}, "unknown cost"),
        ({"cost": "0.017", "estimated": True}, "about $0.02"),
        ({"cost": "0.017", "incomplete": True}, "at least $0.01"),
    ],
)
def test_a_cost_in_cents_is_still_true(tally, shown):
    assert usage.cents(tally) == shown

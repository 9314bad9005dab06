import json
import random
from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
from django.db.models import F, Sum

from chat import usage
from chat.models import Charge, Conversation, DailyTotal, PersonalTotal, Price
from chat.refusal import Refusal
from chat.usage import ledger
from chat.usage.prices import BUILT_IN
from tests.usage.calls import A_DOLLAR, OPUS, configure, pay, start

MILLION = 1_000_000
HAIKU = "claude-haiku-5-5"


@pytest.mark.parametrize(
    ("model", "reported", "cost"),
    [
        (OPUS, {"input_tokens": MILLION, "output_tokens": MILLION}, "24"),
        (OPUS, {"cache_read_input_tokens": MILLION}, "0.2"),
        (OPUS, {"cache_creation_input_tokens": MILLION}, "5"),
        (
            OPUS,
            {
                "cache_creation_input_tokens": 3 * MILLION,
                "cache_creation": {"ephemeral_1h_input_tokens": MILLION},
            },
            "18",
        ),
        (OPUS, A_DOLLAR | {"server_tool_use": {"web_search_requests": 3}}, "1.03"),
        (OPUS, A_DOLLAR | {"inference_geo": "us"}, "1.1"),
        (OPUS, A_DOLLAR | {"cache_creation": None, "iterations": None}, "1"),
        (OPUS, A_DOLLAR | {"cache_read_input_tokens": -5, "server_tool_use": "none"}, "1"),
        ("claude-haiku-4-5-20251001", {"input_tokens": MILLION}, "1"),
        (HAIKU, {"input_tokens": 100_000, "output_tokens": 1000}, "0.0105"),
        (HAIKU, {"input_tokens": 1, "cache_read_input_tokens": 100_000}, "0.0050005"),
    ],
)
def test_a_call_costs_its_counts_times_its_prices(owner, model, reported, cost):
    tally = pay(owner, reported, model)
    assert (tally["cost"], tally["estimated"]) == (cost, False)
    assert json.loads(json.dumps(tally)) == tally
    assert usage.month(owner.pk).spend == Decimal(cost)


def test_iterations_are_priced_each_at_its_own_model(owner):
    iterations = [
        {"type": "compaction", "input_tokens": MILLION},
        {"type": "message", "model": OPUS, "input_tokens": MILLION},
        {"type": "fallback_message", "model": "claude-sonnet-5", "input_tokens": MILLION},
    ]
    reported = {"input_tokens": MILLION, "iterations": iterations}
    tally = usage.close_call(start(owner), usage=reported, model_id="claude-sonnet-5")
    assert (tally["cost"], tally["input"]) == ("10", 3 * MILLION)
    assert Charge.objects.get().model == "claude-sonnet-5"


@pytest.mark.parametrize("model", ["claude-opus-5-7", "claude-opus-5-6-fast", "llama"])
def test_a_model_that_only_resembles_a_known_one_has_no_price(owner, model):
    assert usage.dollars(pay(owner, model=model)) == "unknown cost"
    assert usage.month(owner.pk).spend_text == "unknown cost"
    pay(owner)
    assert usage.month(owner.pk).spend_text == "at least $1.00"


def test_an_answer_from_an_unpriced_model_costs_what_was_asked_for(owner):
    tally = usage.close_call(start(owner), usage=A_DOLLAR, model_id="claude-opus-9")
    assert usage.dollars(tally) == "about $1.00"


def test_a_stored_price_wins_over_the_built_in_one_for_dated_ids_too(owner):
    Price.objects.create(model=OPUS, input=8, output=40, cache_read=1)
    assert pay(owner, model=f"{OPUS}-20261221")["cost"] == "2"


def test_the_built_in_prices_are_those_of_the_reference(reference):
    rows = (reference / "api/messages.md").read_text().splitlines()
    cells = [row.split("|") for row in rows if row.startswith("| `claude-")]
    listed = {c[1].split("`")[1]: c[3:6] for c in reversed(cells) if len(c) == 9}
    assert len(listed) > 10
    for model, rates in listed.items():
        price = BUILT_IN[model]
        expected = [Decimal(rate.split()[0].rstrip(";")) for rate in rates]
        assert [price.input, price.output, price.cache_read] == expected, model


def test_a_refused_request_leaves_nothing(owner):
    assert usage.close_call(start(owner), usage=None) == {}
    assert not Charge.objects.exists()


@pytest.mark.parametrize(
    ("arrived", "cost"), [({"input_tokens": 500, "output_tokens": 1}, "0.004"), ({}, "0.006")]
)
def test_a_stopped_stream_is_charged_an_estimate(owner, arrived, cost):
    tally = usage.close_call(start(owner, input_tokens=1000), usage=arrived, estimated_output=100)
    assert (tally["cost"], tally["output"], tally["estimated"]) == (cost, 100, True)


def test_a_server_that_reports_no_usage_is_not_free(owner):
    assert usage.dollars(pay(owner, {}, input_tokens=1000)) == "about $0.004"


def test_an_abandoned_reply_is_settled_once_from_its_checkpoints(owner):
    chat = uuid4()
    start(owner, chat=chat)
    start(owner, chat=chat, purpose="title")
    arrived = {"input_tokens": 125_000}
    assert usage.close_abandoned(chat, usage=arrived, estimated_output=25_000)["cost"] == "1"
    assert usage.close_abandoned(chat, usage=arrived, estimated_output=25_000) == {}
    assert usage.dollars(usage.conversation_total(chat)) == "about $1.00"


def test_a_call_that_was_given_up_for_dead_is_corrected_when_it_ends(owner):
    call = start(owner, purpose="title", input_tokens=1000)
    Charge.objects.update(created_at=F("created_at") - timedelta(minutes=6))
    ledger.settle_overdue()
    assert DailyTotal.objects.get().cost == 4_000_000
    usage.close_call(call, usage=A_DOLLAR)
    assert DailyTotal.objects.values_list("cost", "calls", "estimates").get() == (10**9, 1, 0)


def test_the_ledger_outlives_conversations_and_accounts(owner, stranger):
    conversation = Conversation.objects.create(owner=owner)
    pay(owner, chat=conversation.pk)
    running = start(owner)
    owner.delete()
    usage.close_call(running, usage=A_DOLLAR)
    usage.record_error(user_id=404, model_id=OPUS, cause="key", request_id="")
    assert list(Charge.objects.values_list("user", "cost")) == [(None, 10**9)] * 2
    configure(site_cap=2)
    with pytest.raises(Refusal, match="This site has reached"):
        start(stranger)


def test_the_totals_equal_the_ledger_whatever_happens(owner, stranger):
    chance, calls = random.Random(7), []
    for _ in range(120):
        match chance.randrange(5):
            case 0 | 1:
                model = chance.choice([OPUS, HAIKU, "llama"])
                calls.append(start(chance.choice([owner, stranger]), model))
            case 2 | 3 if calls:
                reported = chance.choice([None, {}, A_DOLLAR, {"cache_read_input_tokens": 999}])
                usage.close_call(chance.choice(calls), usage=reported, model_id=HAIKU)
            case 4:
                running = Charge.objects.filter(state="open")
                running.update(created_at=F("created_at") - timedelta(days=chance.choice([0, 20])))
                ledger.settle_overdue()
    sums = [Sum(name) for name in ledger.AMOUNTS]
    expected = Charge.objects.exclude(state="open").aggregate(*sums)
    assert expected["cost__sum"] > 0
    assert DailyTotal.objects.aggregate(*sums) == PersonalTotal.objects.aggregate(*sums) == expected

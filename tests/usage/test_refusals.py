import pytest

from chat import usage
from chat.simulator import Script
from tests.usage.calls import OPUS, start

PROMPT = {"input_tokens": 250_000, "output_tokens": 0}  # A dollar.
TEXT = {"type": "text", "text": "I began"}


def spent(user, **response):
    return usage.dollars(usage.close_call(start(user), **response))


@pytest.mark.parametrize(
    ("category", "blocks", "cost"),
    [
        ("cyber", [], "$0.00"),
        (None, [], "$0.00"),
        ("bio", [], "$1.00"),
        ("frontier_llm", [], "$1.00"),
        ("reasoning_extraction", [], "$1.00"),
        ("cyber", [TEXT], "$1.00"),
    ],
)
def test_a_refusal_costs_what_anthropic_bills(owner, category, blocks, cost):
    assert spent(owner, usage=PROMPT, blocks=blocks, declined={"category": category}) == cost


@pytest.mark.parametrize(("category", "cost"), [("cyber", "$1.00"), ("bio", "$2.00")])
def test_so_does_an_attempt_that_another_model_took_over(owner, category, cost):
    attempts = [PROMPT | {"type": kind, "model": OPUS} for kind in ("message", "fallback_message")]
    handover = {"type": "fallback", "trigger": {"type": "refusal", "category": category}}
    assert spent(owner, usage={"iterations": attempts}, blocks=[handover, TEXT]) == cost


def test_a_refusal_in_a_chat_is_waived(tab, simulator):
    details = {"type": "refusal", "category": "cyber", "explanation": None}
    simulator.script(Script(blocks=[], stop_reason="refusal", stop_details=details))
    assert usage.dollars(tab.say("Hello").last.usage) == "$0.00"
    assert tab.last.usage["input"]

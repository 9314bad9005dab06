"""Which tools a new chat starts with, and servers that take none."""

import json

import lxml.html
import pytest

from chat.models import SiteSettings
from chat.simulator import Fault
from tests.artifacts.helpers import ON
from tests.support.tabs import error_body


def starting(tab):
    start = lxml.html.fromstring(tab.client.get("/").text).get_element_by_id("start")
    return sorted(json.loads(start.text)["thread"]["tools"])


def set_defaults(*keys):
    SiteSettings.objects.update_or_create({"default_tools": keys}, pk=1)


def test_a_default_is_on_until_the_person_switches_it_off(tab):
    assert starting(tab) == ["artifacts"]
    tab.ask("choose", tools=[])
    set_defaults("artifacts", "web_search")
    assert starting(tab) == ["web_search"]
    tab.ask("choose", tools=["web_search", "artifacts"])
    set_defaults()
    assert starting(tab) == ["artifacts"]


def test_an_old_conversation_gets_no_default_and_switches_none_off(app, tab):
    tab.say("Hello", tools=[]).say("Again")
    assert "tools" not in app.sent[1].body
    tab.ask("choose", tools=["web_fetch"])
    assert starting(tab) == ["artifacts", "web_fetch"]


@pytest.mark.parametrize(
    ("words", "gone"),
    [
        ("registry.ollama.ai/library/gemma does not support tools", b'"tools"'),
        ("tools param requires --jinja flag", b'"tools"'),
        ("tools.0.custom.eager_input_streaming: Extra inputs are not permitted", b"eager_input"),
    ],
)
def test_a_server_that_refuses_the_default_tools_still_answers(app, tab, simulator, words, gone):
    simulator.script(Fault(400, error_body(words)))
    assert tab.say("Hello", **ON).answer
    assert gone in app.sent[0].raw
    assert gone not in app.sent[1].raw

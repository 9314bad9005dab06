"""Which tools a new chat starts with, and servers that take none."""

import json

import lxml.html

from chat.models import SiteSettings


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

"""Anthropic's document Skills: who gets them, and that nobody loses anything by them."""

import io

import openpyxl
import pytest

from chat import attachments
from chat.models import Attachment, Message
from chat.simulator import Fault
from chat.simulator.skills import VERSION
from tests.support.tabs import error_body, thinking_sent

CODE = ["code_execution"]
NOTE = "The API refused the use of Skills for making documents, so Claude was asked without it."


def skills_sent(request):
    container = request.body.get("container")
    listed = container["skills"] if isinstance(container, dict) else []
    return {skill["skill_id"]: skill["version"] for skill in listed}


def all_at(version):
    return dict.fromkeys(["docx", "pdf", "pptx", "xlsx"], version)


def test_a_new_conversation_makes_a_spreadsheet_and_keeps_the_versions_that_it_began_with(app, tab):
    tab.say("Make a spreadsheet", tools=CODE).say("Thanks")
    assert list(map(skills_sent, app.sent)) == [all_at("latest"), all_at(VERSION)]
    assert app.sent[1].body["container"]["id"] == tab.replies[0].container
    file = Attachment.objects.get(name="repairs.xlsx")
    book = openpyxl.load_workbook(io.BytesIO(attachments.read(tab.user.pk, file.sha256)))
    assert book.active["A2"].value == "Mon"
    assert "repairs.xlsx" in tab.text
    assert not tab.notes


def test_a_conversation_from_before_skills_goes_on_without_them(app, tab):
    reply = tab.say("Hello", tools=CODE).last
    del reply.context["skills"]
    Message.objects.filter(pk=reply.pk).update(context=reply.context)
    tab.say("Make a spreadsheet")
    assert not skills_sent(app.sent[-1])
    assert thinking_sent(app.sent[-1])


@pytest.mark.parametrize("model", ["claude-opus-5-6", "claude-sonnet-4-6"])
def test_switching_on_code_execution_later_keeps_the_thinking_instead(app, tab, model):
    tab.say("Hello", model=model).ask("choose", tools=CODE)
    tab.say("Run it")
    assert not any(map(skills_sent, app.sent))
    assert thinking_sent(app.sent[-1])


@pytest.mark.parametrize(
    ("model", "stay"), [("claude-opus-5-6", True), ("claude-sonnet-4-6", False)]
)
def test_skills_stay_as_long_as_code_execution_is_listed_at_the_top(app, tab, model, stay):
    tab.say("Run it", model=model, tools=CODE)
    for tools in ([], CODE):
        tab.ask("choose", tools=tools)
        tab.say("Again")
    assert [bool(skills_sent(request)) for request in app.sent] == [True, stay, True]
    assert [request.error for request in app.sent] == [""] * 3


def test_a_server_without_skills_is_asked_once_and_each_conversation_is_told(app, tab, simulator):
    simulator.no_skills = True
    for chat in (tab, app.open(tab.user)):
        chat.say("Run it", tools=CODE).say("Thanks")
        assert chat.notes == [NOTE]
        assert "repairs.csv" in chat.text
    assert [bool(request.error) for request in app.sent] == [True, *[False] * 4]


@pytest.mark.parametrize(
    "words",
    [
        "container: Input should be a valid string",
        "container: invalid type: map, expected a string",
        "container: Extra inputs are not permitted",
        "container.skills.0: Skill version not found: 20251013",
        "Skills require the anthropic-beta header skills-2025-10-02",
    ],
)
def test_skills_that_are_refused_midway_go_for_good_and_nothing_else_does(
    app, tab, simulator, words
):
    tab.say("Run it", tools=CODE)
    simulator.script(Fault(400, error_body(words)))
    tab.say("Again").say("Thanks")
    assert tab.notes == [NOTE]
    assert [bool(skills_sent(request)) for request in app.sent] == [True, True, False, False]
    assert app.sent[-1].body["container"] == tab.replies[0].container
    assert len(thinking_sent(app.sent[-1])) >= 2

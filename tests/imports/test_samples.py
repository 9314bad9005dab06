"""What each sample must give."""

import json
from datetime import UTC, datetime

import pytest
from django.urls import reverse

from chat import attachments
from chat.conversations import tree
from chat.models import Attachment, Repair
from tests.imports.helpers import NAMES, STUCK, blocks, bubbles, notices, said

CLAUDE_AI = [(6, 4, "The hold is now three hours long."), (2, 2, "How about Heron Mist?")]
EXPECTED = {
    "claude-ai.json": CLAUDE_AI,
    "claude-ai.zip": CLAUDE_AI,
    "claude-code.jsonl": [(9, 7, "Please carry on with the tide fix.")],
    "opencode-v1.json": [(5, 5, "Try the hive report again.")],
    "opencode-v2.json": [(3, 3, "Remove the duplicate sailing.")],
    "chatgpt.json": [(5, 4, "Drop the water to 350 g.")],
    "open-webui.json": [(5, 4, "The 9 mm eyepiece will show the rings.")],
    "librechat.json": [(5, 4, "A quarter turn at a time, then spin the wheel.")],
    "messages-api.json": [(5, 5, "Any news on the chard?")],
}


def everything(conversation):
    return json.dumps(
        [message.blocks for message in conversation.messages.all()], ensure_ascii=False
    )


def errors(conversation):
    return [notice for notice in notices(conversation) if "recorded an error" in notice]


def summaries(conversation):
    return [r.remedy.summary for r in Repair.objects.filter(message__conversation=conversation)]


def content_of(name):
    file = Attachment.objects.get(name=name)
    return attachments.read(file.owner_id, file.sha256)


@pytest.mark.parametrize("name", NAMES)
def test_messages_and_the_branch_in_view(bring, name):
    for conversation, (messages, visible, end) in zip(
        bring(name).conversations, EXPECTED[name], strict=True
    ):
        assert len(bubbles(conversation.messages.all())) == messages
        assert len(said(conversation)) == visible
        assert said(conversation)[-1].endswith(end)
        branch = tree.branch(conversation)
        assert [message.position for message in branch] == list(range(len(branch)))
        assert all(message.is_imported for message in branch)


def test_claude_ai(bring):
    imported = bring("claude-ai.json")
    mugs, glaze = imported.conversations
    assert "```markdown\n# Firing plan\nHold at 90 °C for 1 hour.\n```" in said(mugs)[1]
    assert "Hold at 90 °C for 3 hours." in said(mugs)[3]
    assert content_of("firing.csv").startswith(b"minute,celsius\n0,20")
    assert "missing from the export (1): mug.png" in imported.report
    assert "mug.png is missing" in notices(mugs)[0]
    assert "no messages (1)" in imported.report
    assert "3 November" not in everything(mugs)
    assert said(glaze) == ["Name a blue-grey glaze.", "How about Heron Mist?"]
    assert (mugs.title, mugs.imported_from) == ("Cracked mugs", "claude.ai")
    assert mugs.created_at == datetime(2026, 11, 3, 9, tzinfo=UTC)
    assert mugs.updated_at == datetime(2026, 11, 3, 9, 2, 10, tzinfo=UTC)


@pytest.mark.parametrize("word", ["gentler", "cracked"])
def test_text_and_titles_can_be_searched_at_once(bring, owner, client, word):
    mugs = bring("claude-ai.json").conversations[0]
    client.force_login(owner)
    assert mugs.get_absolute_url() in client.get(reverse("search"), {"q": word}).text


def test_claude_code(bring):
    conversation = bring("claude-code.jsonl").one
    first_reply = tree.branch(conversation)[1]
    assert conversation.title == "Late high tide"
    assert [b["content"] for b in first_reply.blocks if b["type"] == "tool_result"] == [
        "OFFSET_HOURS = 1",
        'zone = "Europe/Lisbon"',
    ]
    assert len(summaries(conversation)) == 1
    error = "API Error: 400 messages.1.content.0: Invalid `signature` in `thinking` block"
    assert errors(conversation) == [f"Claude Code recorded an error here: {error}"] * 2
    for unsaid in ("Sidechain finding", "API Error", "local-command"):
        assert unsaid not in everything(conversation)


def test_opencode_1(bring):
    conversation = bring("opencode-v1.json").one
    assert summaries(conversation) == ["So far: report.py must divide grams by 1000."]
    assert [call["name"] for call in blocks(conversation, "tool_use")] == ["read", "bash"]
    assert [r["tool_use_id"] for r in blocks(conversation, "tool_result")] == ["toolu_sample_oc1"]
    assert len(errors(conversation)) == 2
    assert "was read" not in everything(conversation)


def test_opencode_2(bring):
    conversation = bring("opencode-v2.json").one
    assert len(summaries(conversation)) == len(errors(conversation)) == 1
    assert content_of("sailings.txt") == b"07:10\n09:40\n09:40\n"


def test_chatgpt(bring):
    conversation = bring("chatgpt.json").one
    assert conversation.leaf != conversation.messages.latest("created_at")
    assert "Hidden profile" not in everything(conversation) + conversation.instructions
    assert said(conversation)[1] == "That is 78% hydration."
    assert blocks(conversation, "text")[1]["citations"][0]["url"] == "https://example.org/ratios"
    assert blocks(conversation, "tool_result")[0]["content"] == "0.78"
    assert blocks(conversation, "thinking")[0]["thinking"] == "Divide water by flour."


def test_open_webui(bring):
    imported = bring("open-webui.json")
    assert "<details" not in everything(imported.one)
    assert [b["kind"] for b in blocks(imported.one, "attachment")] == ["image"]
    assert "missing from the export (1): manual.pdf" in imported.report
    assert blocks(imported.one, "thinking")[0]["thinking"] == "An aperture of 90 mm is enough."
    assert blocks(imported.one, "tool_use")[0]["input"] == {"body": "Saturn"}
    assert blocks(imported.one, "tool_result")[0]["content"] == "16:05"
    assert (imported.one.instructions, imported.one.is_pinned) == ("Answer briefly.", True)


def test_librechat(bring):
    conversation = bring("librechat.json").one
    assert conversation.instructions == "You help people repair bicycles."
    assert conversation.messages.get(state="stopped").blocks[0]["text"] == "Start with half a"


def test_messages_api(bring):
    conversation = bring("messages-api.json").one
    thinking, call = tree.branch(conversation)[3].blocks
    assert (thinking["signature"], call["id"]) == ("", "toolu_sample_ma2")
    assert conversation.instructions == "You help run a seed library."
    assert content_of("wishlist.txt") == b"runner beans\nchard\n"


@pytest.mark.parametrize("name", NAMES)
def test_the_next_prompt_is_answered_at_the_first_attempt(app, bring, owner, name):
    tab = app.open(owner, bring(name).conversations[0].pk).say("Go on.")
    assert app.statuses == [200]
    assert tab.answer
    assert any("thinking is not sent" in note for note in tab.notes)
    for unsent in (b"toolu_sample", b"aW52ZW50ZWQ", b"API Error", b"input_schema", b"missing"):
        assert unsent not in app.sent[0].raw


@pytest.mark.parametrize("name", STUCK[:3])
def test_a_summary_stands_in_for_what_came_before_it(app, bring, owner, name):
    conversation = bring(name).one
    app.open(owner, conversation.pk).say("Go on.")
    assert b"So far:" in app.sent[0].raw
    assert said(conversation)[0].encode() not in app.sent[0].raw


def test_a_session_that_is_too_long_offers_compaction(app, bring, owner, simulator):
    simulator.context_window = 20_000
    turns = [
        {"role": role, "content": f"Point {n}. " * 300}
        for n in range(20)
        for role in ("user", "assistant")
    ]
    tab = app.open(owner, bring(turns).one.pk)
    assert tab.thread["tokens"] > 20_000
    assert tab.say("Go on.").click("Compact and retry").answer


def test_the_description_of_a_project_is_reported_as_left_out(bring):
    project = {"uuid": "p", "name": "Kiln", "docs": [], "description": "Notes on firing."}
    assert "Descriptions of projects, which have none here (1): Kiln" in bring([project]).report


@pytest.mark.parametrize("name", STUCK)
def test_an_import_renders_nothing(bring, name):
    assert set(bring(name).one.messages.values_list("html", flat=True)) == {""}

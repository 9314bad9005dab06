"""Shapes that real exports have and the samples lack."""

import base64
import html
import json

import pytest
from django.core.management import CommandError

from chat.conversations import tree
from chat.models import Conversation, Project, Repair
from tests.imports.builders import (
    PIXEL,
    assistant,
    chatgpt_chat,
    claude_chat,
    claude_message,
    parts,
    session,
    user,
)
from tests.imports.helpers import as_lines, blocks, notices, said, sample, zipped


def test_claude_ai_tags_from_2024_become_thinking_and_fenced_blocks(bring):
    reply = (
        '<antThinking>A page.</antThinking>Here.<antArtifact identifier="p" type="text/html" '
        'title="Page"><p>```</p></antArtifact>'
    )
    chat = bring(
        [claude_chat(claude_message("human", "Hi"), claude_message("assistant", reply))]
    ).one
    assert said(chat)[1] == "Here.\n\n**Page**\n\n````html\n<p>```</p>\n````"
    assert blocks(chat, "thinking")[0]["thinking"] == "A page."


def test_the_text_of_a_document_is_kept_although_its_name_says_pdf(bring):
    file = {"file_name": "lease.pdf", "extracted_content": "The rent is due."}
    chat = bring([claude_chat(claude_message("human", "Read", attachments=[file]))]).one
    assert [(b["name"], b["kind"]) for b in blocks(chat, "attachment")] == [
        ("lease.pdf.txt", "text")
    ]


def test_claude_ai_zips_by_category_come_in_together_with_their_projects(bring):
    project = {"uuid": "p", "name": "Kiln", "prompt_template": "Use Celsius."}
    project["docs"] = [{"filename": "cones.md", "content": "Cone 6"}]
    export = zipped(
        {
            "export/manifest.json": {"data_files": []},
            "export/conversations-000.zip": zipped(
                {"conversations.json": sample("claude-ai.json")}
            ),
            "export/projects-000.zip": zipped({"projects/p.json": project}),
            "export/memories.json": [{"conversations_memory": "Likes pots."}],
        }
    )
    first = bring(export)
    assert len(first.conversations) == 2
    assert "1 memory" in first.report
    assert "Nothing new" in bring(export).report
    assert list(Project.objects.values_list("instructions", "files__name")) == [
        ("Use Celsius.", "cones.md")
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"data_files": [{"export_url": "https://example.org/x"}]}, "conversations-000.zip"),
        ([{"role": "user", "content": "Hi"}, {"role": "tool", "content": "1"}], "OpenAI-style"),
        ({"info": {}, "messages": [{"type": "user", "text": "[redacted:text:1]"}]}, "--sanitize"),
        ({"format": "threadmend", "version": 2}, "Upgrade Threadmend"),
        ({"recipes": []}, "No conversations were found"),
    ],
)
def test_a_near_miss_is_named(bring, content, cause):
    with pytest.raises(CommandError, match=cause):
        bring(content)


def test_several_peoples_chats_are_refused_until_one_is_picked(bring):
    chats = [
        claude_chat(claude_message("human", who), uuid=who, account={"uuid": who}) for who in "ab"
    ]
    people = [{"uuid": "b", "full_name": "Second", "email_address": "b@example.org"}]
    export = zipped({"conversations.json": chats, "users.json": people})
    with pytest.raises(CommandError, match=r"(?s)2 people.*--account b  Second <b@example.org>"):
        bring(export)
    with pytest.raises(CommandError, match="does not name one account"):
        bring(export, "--account", "c")
    assert not Conversation.objects.exists()
    assert said(bring(export, "--account", "B@example.org").one) == ["b"]


def test_one_persons_accounts_at_two_tools_are_not_two_people(bring):
    export = zipped({name: sample(name) for name in ("claude-ai.json", "open-webui.json")})
    assert len(bring(export).conversations) == 3


def test_an_open_webui_export_of_all_users_is_refused_too(bring):
    (chat,) = sample("open-webui.json")
    with pytest.raises(CommandError, match="2 people"):
        bring(as_lines([chat, chat | {"id": "other", "user_id": "other"}]))


def test_missing_parents_repeated_ids_and_loops_lose_no_message(bring):
    chat = claude_chat(
        claude_message("human", "1", parent_message_uuid="2"),
        claude_message("assistant", "2", parent_message_uuid="1"),
        claude_message("assistant", "2", parent_message_uuid="1"),
        claude_message("human", "3", parent_message_uuid="gone"),
        claude_message("assistant", "4", uuid="3", parent_message_uuid="3"),
    )
    assert said(bring([chat]).one) == ["1", "2", "3", "4"]


def test_unknown_blocks_are_kept(bring):
    strange = {"type": "hologram", "label": "Teapot"}
    chat = bring(
        [{"role": role, "content": ["Look", strange]} for role in ("user", "assistant")]
    ).one
    assert blocks(chat, "hologram") == [strange]
    assert "Teapot" in notices(chat)[0]


def test_claude_code_shows_only_what_was_typed_as_a_prompt(bring):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "And the docs."}
    chat = bring(
        session(
            user("<command-name>/model</command-name><command-args>opus</command-args>"),
            user("<local-command-stdout>Set</local-command-stdout>"),
            user(["<ide_opened_file>a.py</ide_opened_file>", "Fix it."]),
            assistant("On it."),
            user("<task-notification>Done</task-notification>"),
            assistant("It ran."),
            {"type": "attachment", "attachment": queued},
            assistant("Half"),
            user("[Request interrupted by user]"),
        )
    ).one
    assert said(chat) == ["Fix it.", "On it.\n\nIt ran.", "And the docs.", "Half"]
    assert chat.leaf.state == "stopped"
    assert notices(chat) == ["A command was run in Claude Code here: /model opus"]
    assert chat.title == "Fix it."


def test_lines_that_a_summary_kept_are_still_sent(bring):
    boundary = {"type": "system", "subtype": "compact_boundary", "parentUuid": None}
    boundary |= {
        "logicalParentUuid": "3",
        "compactMetadata": {"preservedSegment": {"headUuid": "2"}},
    }
    old = [user("1"), assistant("2"), user("3"), assistant("4")]
    bring(session(*old, boundary, user("In short.", isCompactSummary=True)))
    assert Repair.objects.get().remedy.turns == (0, 1)


def test_a_screenshot_in_a_tool_result_shows_as_a_picture(app, bring, owner):
    call = {"type": "tool_use", "id": "t", "name": "Screenshot", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": [PIXEL]}
    chat = bring(session(user("Look."), assistant([call]), user([result]))).one
    (image,) = app.open(owner, chat.pk).find(".//img")
    assert image.get("src") == chat.leaf.files.get().get_absolute_url()


def test_a_zip_of_claude_codes_folder_leaves_sub_agents_out(bring):
    lines = as_lines(sample("claude-code.jsonl"))
    other = session(user("Another session."))
    export = zipped({"p/a.jsonl": lines, "p/a/subagents/x.jsonl": other, "p/b.jsonl": other})
    assert [c.title for c in bring(export).conversations] == ["Late high tide", "Another session."]


def test_chatgpt_shards_bring_their_uploads(bring):
    export = {
        "conversations-000.json": sample("chatgpt.json"),
        "conversations-001.json": [sample("chatgpt.json")[0] | {"conversation_id": "2"}],
        "file_sample0001.dat": base64.b64decode(PIXEL["source"]["data"]),
        "chat.html": b"<html>",
    }
    imported = bring(zipped(export))
    assert [blocks(c, "attachment")[0]["name"] for c in imported.conversations] == ["loaf.png"] * 2
    assert "missing" not in imported.report


def test_chatgpt_marks_leave_their_words(bring):
    (chat,) = sample("chatgpt.json")
    words = 'Try \ue200entity\ue202["city","Lisbon",0]\ue201\ue203 first\ue204.【4†source】'
    chat["mapping"][chat["current_node"]]["message"]["content"]["parts"] = [words]
    assert said(bring([chat]).one)[-1] == "Try Lisbon first."


def test_open_webui_without_its_wrapper_or_its_tree(bring):
    chat = sample("open-webui.json")[0]["chat"]
    assert len(said(bring([chat]).one)) == 4
    flat = {"title": "Flat", "chat": {"messages": [{"role": "user", "content": "Only this."}]}}
    assert said(bring([flat]).one) == ["Only this."]


def test_a_long_librechat_branch_is_not_too_deep(bring):
    opening = "".join(
        f'[{{"messageId":"{n}","isCreatedByUser":{n % 2 == 0:d},"text":"{n}","children":'
        for n in range(1500)
    )
    export = f'{{"conversationId":"c","messagesTree":{opening}[]{"}]" * 1500}}}'
    assert [message.position for message in tree.branch(bring(export.encode()).one)] == [
        *range(1500)
    ]


def test_half_emoji_and_nul_cannot_jam_a_conversation(app, bring, owner):
    broken = "cut \ud83d here \0"
    chat = claude_chat(
        claude_message("human", broken), claude_message("assistant", broken, uuid="2"), name=broken
    )
    assert app.open(owner, bring([chat]).one.pk).say("Go on.").answer
    assert app.statuses == [200]


@pytest.mark.parametrize("end", [16, 17])  # Some exports count an emoji twice.
def test_chatgpt_citations_from_2024_keep_their_addresses(bring, end):
    cited = {"end_ix": end, "metadata": {"title": "Tides", "url": "https://tides.example/"}}
    reply = parts("At six【3†source】.", citations=[cited])
    quote = {"content": {"content_type": "tether_quote", "url": "https://q.example", "text": "6"}}
    chat = bring(chatgpt_chat(("user", parts("When?")), ("tool", quote), ("assistant", reply))).one
    assert said(chat)[1] == "At six."
    citations = [c for block in blocks(chat, "text") for c in block.get("citations", ())]
    assert [citation["url"] for citation in citations] == ["https://tides.example/"]
    assert "https://q.example" in blocks(chat, "tool_result")[0]["content"]


def test_a_plot_that_chatgpt_drew_is_reported_missing(bring):
    plot = {"messages": [{"message_type": "image", "image_url": "file-service://file-P1"}]}
    chat = chatgpt_chat(("user", parts("Plot")), ("tool", parts("", aggregate_result=plot)))
    assert "missing from the export (1): image" in bring(chat).report


def test_a_conversation_that_lost_its_messages_is_named(bring):
    assert "no known format (1): Lost" in bring([*sample("chatgpt.json"), {"title": "Lost"}]).report


@pytest.mark.parametrize(
    "line",
    [
        "<ide_opened_file>a.py</ide_opened_file>\nFix it",
        "<system-reminder>a</system-reminder>Fix it<system-reminder>b</system-reminder>",
    ],
)
def test_what_was_typed_beside_claude_codes_wrappers_is_kept(bring, line):
    assert said(bring(session(user(line), assistant("Done"))).one) == ["Fix it", "Done"]


def test_a_command_is_noted_whole(bring):
    chat = bring(session(user("Hi"), user("<bash-input>sort < a.txt</bash-input>"))).one
    assert notices(chat)[0].endswith("here: sort < a.txt")


def test_a_zip_reports_the_folders_that_it_skips_and_reads_a_renamed_export(bring):
    files = {"file_export.jsonl": session(user("Hi")), "s/subagents/a.jsonl": b"{}"}
    report = bring(zipped(files | {"s/tool-results/t.txt": b"Long", "__MACOSX/x": b""})).report
    assert [line[:16] for line in report.splitlines()[2:]] == [
        "- Files of sub-a",
        "- Files with the",
    ]


def test_claude_ai_placeholders_and_empty_messages_are_reported(bring):
    reply = "Looking.\n```\nThis block is not supported on your current device yet.\n```\nFound."
    photo = claude_message("human", "", files=[{"file_name": ""}])
    empty = claude_message("human", "", uuid="empty")
    imported = bring([claude_chat(photo, claude_message("assistant", reply), empty)])
    assert said(imported.one) == ["", "Looking.\nFound."]
    for words in ("only a placeholder (1)", "nothing in them (1)", "missing from the export (1)"):
        assert words in imported.report


def test_open_webui_keeps_sources_and_calls_from_early_2025(bring):
    calls = [{"id": "a", "function": {"name": "dice", "arguments": '{"sides": 20}'}}]
    results = [{"tool_call_id": "a", "content": "16"}]
    calls, results = (html.escape(json.dumps(value)) for value in (calls, results))
    words = f'<details type="tool_calls" content="{calls}" results="{results}"></details>16 [1]'
    sources = [{"document": ["Rules"], "metadata": [{"source": "https://dice.example"}]}]
    reply = {"role": "assistant", "content": words, "sources": sources}
    chat = bring({"chat": {"messages": [{"role": "user", "content": "Roll"}, reply]}}).one
    assert blocks(chat, "tool_use")[1]["input"] == {"sides": 20}
    found, rolled = (result["content"] for result in blocks(chat, "tool_result"))
    assert (found[0]["text"], rolled) == ("https://dice.example\n\nRules", "16")


@pytest.mark.parametrize("marks", ["\\ue200\\ue202turn0search0\\ue201", "\ue202turn1news2"])
def test_librechat_replies_lose_their_marks_and_say_when_they_were_cut(bring, marks):
    reply = {"isCreatedByUser": False, "text": f"Six.{marks} Then", "finish_reason": "incomplete"}
    chat = bring({"messages": [{"isCreatedByUser": True, "text": "When?"}, reply]}).one
    assert (said(chat)[1], tree.branch(chat)[1].state) == ("Six. Then", "stopped")


def design_chat(author):
    call = {"id": "t", "name": "draw", "input": {"what": "logo"}, "output": "Drawn"}
    steps = [
        {"type": "tool_call", "toolCall": call},
        {"type": "text", "text": "In red."},
        {"type": "user_interjection", "message": {"content": "Blue!"}},
        {"type": "text", "text": "In blue."},
    ]
    messages = [
        {"uuid": "1", "role": "user", "content": {"content": "Logo", "authorAccountUuid": author}},
        {"uuid": "2", "role": "assistant", "content": {"content": "", "contentBlocks": steps}},
    ]
    return {"uuid": author, "title": "Chat", "project": {"name": author}, "messages": messages}


def test_claude_design_chats_come_in_and_only_for_the_picked_account(bring):
    export = zipped({f"design_chats/{who}.json": design_chat(who) for who in "ab"})
    with pytest.raises(CommandError, match="2 people"):
        bring(export)
    chat = bring(export, "--account", "b").one
    assert (chat.title, said(chat)) == ("b · Chat", ["Logo", "In red.", "Blue!", "In blue."])
    assert blocks(chat, "tool_result")[0]["content"] == "Drawn"


def test_a_stray_nul_does_not_cost_a_document_its_text(bring):
    file = {"file_name": "scan.pdf", "extracted_content": "The \0rent"}
    chat = bring([claude_chat(claude_message("human", "Read", attachments=[file]))]).one
    assert blocks(chat, "attachment")[0]["size"] == len("The rent")


def test_the_answer_to_a_slash_command_is_a_reply_of_its_own(bring):
    def command(name):
        return user(f"<command-name>{name}</command-name>"), user("Do it.", isMeta=True)

    lines = [*command("/init"), assistant("Set up."), *command("/review"), assistant("Fine.")]
    chat = bring(session(*lines)).one
    assert (chat.title, said(chat)) == ("/init", ["Set up.", "Fine."])


def test_lines_that_compaction_wrote_again_come_in_once(bring):
    when = {"timestamp": "2026-11-03T09:00:00Z"}
    turn = [assistant("One") | when, user("Yes", **when), assistant("Two") | when]
    again = [turn[0] | {"parentUuid": "0"}, *turn[1:]]
    chat = bring(session(user("Go"), *turn, *again, user("Yes", **when))).one
    assert said(chat) == ["Go", "One", "Yes", "Two", "Yes"]
    assert chat.messages.count() == 5


def test_a_late_tool_result_does_not_hide_what_was_said_meanwhile(bring):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {}}
    late = user([{"type": "tool_result", "tool_use_id": "t", "content": "OK"}], parentUuid="1")
    typed = user("[Request interrupted by user]Stop")
    chat = bring(session(user("Go"), assistant([call]), typed, assistant("Stopped."), late)).one
    assert said(chat) == ["Go", "", "Stop", "Stopped."]


def test_sub_agents_beside_their_sessions_take_one_line_of_the_report(bring):
    agents = {f"p/agent-{n}.jsonl": session(user("Warmup", isSidechain=True)) for n in range(60)}
    report = bring(zipped(agents | {"p/s.jsonl": session(user("Hi"))})).report
    assert report.splitlines()[2:] == [
        "- Files of sub-agents; what they reported back is kept (60)"
    ]


def test_chatgpt_answers_that_fork_behind_hidden_nodes_stay_apart(bring):
    chat = chatgpt_chat(
        ("user", parts("Why?", targeted_reply="Tides\nturn")),
        ("assistant", parts("Let me see.")),
        *[node for words in "AB" for node in (("system", {}), ("assistant", parts(words)))],
    )
    chat["mapping"][4]["parent"] = "1"
    imported = bring(chat | {"current_node": "3", "default_model_slug": "gpt-5"}).one
    assert said(imported) == ["> Tides\n> turn\n\nWhy?", "Let me see.", "A"]
    assert (imported.messages.count(), imported.leaf.model) == (4, "gpt-5")


def open_webui_reply(**fields):
    return {
        "chat": {"messages": [{"role": "user", "content": "?"}, {"role": "assistant"} | fields]}
    }


def test_a_reply_about_think_tags_is_not_taken_for_thinking(bring):
    answer = 'Strip <think> tags, and `<details type="reasoning">` too.'
    chat = bring(open_webui_reply(content=f"\n<think>Easy.</think>{answer}")).one
    assert (said(chat)[1], len(blocks(chat, "thinking"))) == (answer, 1)


def test_open_webui_keeps_code_that_ran_and_a_merged_response(bring):
    ran = {"type": "open_webui:code_interpreter", "code": "2 + 3", "output": {"stdout": "5"}}
    chat = bring(open_webui_reply(output=[ran], merged={"content": "Five."})).one
    assert blocks(chat, "tool_use")[0]["input"] == {"code": "2 + 3"}
    assert "5" in blocks(chat, "tool_result")[0]["content"]
    assert said(chat)[1] == "**Merged response**\n\nFive."


def test_what_was_typed_during_a_librechat_reply_is_a_prompt(bring):
    steered = [{"type": kind, kind: kind} for kind in ("text", "steer", "text")]
    messages = [
        {"messageId": "1", "isCreatedByUser": True, "text": "Go"},
        {"messageId": "2", "parentMessageId": "1", "content": steered},
        {"messageId": "3", "parentMessageId": "2", "isCreatedByUser": True, "text": "Thanks"},
    ]
    assert said(bring({"messages": messages}).one) == ["Go", "text", "steer", "text", "Thanks"]


def test_a_file_mentioned_in_opencode_keeps_the_text_that_was_read(bring):
    read = ['Called the Read tool with the following input: {"filePath":"/a.py"}', "x = 1"]
    file = {"type": "file", "filename": "a.py", "url": "file:///a.py"}
    held = [*({"type": "text", "text": words, "synthetic": True} for words in read), file]
    imported = bring({"info": {}, "messages": [{"info": {"role": "user"}, "parts": held}]})
    assert [(b["name"], b["size"]) for b in blocks(imported.one, "attachment")] == [("a.py", 5)]


@pytest.mark.parametrize("earlier", [[], [{"role": "user", "content": "Long ago."}]])
def test_a_compaction_block_is_sent_as_the_summary_that_it_is(app, bring, owner, earlier):
    reply = [{"type": "compaction", "content": "We chose kale."}, {"type": "text", "text": "So."}]
    chat = bring([*earlier, {"role": "assistant", "content": reply}]).one
    app.open(owner, chat.pk).say("Go on.")
    assert app.statuses == [200]
    assert b"We chose kale." in app.sent[0].raw
    assert b"Long ago." not in app.sent[0].raw

"""What a reply made in another tool shows as a document or a file, never as markup or JSON."""

import base64
import json

import pytest

from chat.conversations import tree
from tests.imports.builders import PIXEL, chatgpt_chat, claude_chat, claude_message, parts
from tests.imports.helpers import blocks, said, zipped

PATH = "/mnt/user-data/outputs/plan.md"
PICTURE = base64.b64decode(PIXEL["source"]["data"])


def step(name, failed=False, **given):
    call = {"type": "tool_use", "name": name, "input": given}
    return [call, {"type": "tool_result", "content": "Done", "is_error": failed}]


def after_a_file_was_made(*steps):
    made = step("create_file", path=PATH, file_text="Hold one hour.")
    return claude_chat(
        claude_message("human", "Plan"),
        claude_message("assistant", "", uuid="made", content=made),
        claude_message("human", "Longer"),
        claude_message("assistant", "", uuid="changed", content=[b for s in steps for b in s]),
    )


def test_a_file_that_claude_ai_made_shows_with_its_edits_but_not_a_failed_one(bring):
    failed = step("str_replace", failed=True, path=PATH, old_str="o", new_str="x")
    edit = step("str_replace", path=PATH, old_str="one hour", new_str="two hours")
    assert said(bring([after_a_file_was_made(failed, edit)]).one)[1::2] == [
        "**plan.md**\n\n```md\nHold one hour.\n```",
        "**plan.md**\n\n```md\nHold two hours.\n```",
    ]


def test_an_edit_is_not_replayed_on_a_file_that_a_command_may_have_changed(bring):
    command = step("bash_tool", command="echo Cool. >> plan.md")
    edit = step("str_replace", path=PATH, old_str="one", new_str="two")
    chat = bring([after_a_file_was_made(command, edit)]).one
    assert [call["name"] for call in blocks(chat, "tool_use")] == ["bash_tool", "str_replace"]


def test_a_chatgpt_canvas_shows_and_a_pattern_in_its_update_is_not_run(bring):
    def canvas(verb, **given):
        call = parts(json.dumps(given)) | {"recipient": f"canmore.{verb}_textdoc"}
        return [("user", parts("Go")), ("assistant", call), ("tool", parts("Saved"))]

    export = chatgpt_chat(
        *canvas("create", name="hi", type="code/python", content="print(1)"),
        *canvas("update", updates=[{"pattern": ".*", "replacement": "print(2)"}]),
        *canvas("update", updates=[{"pattern": "(.*)*x", "replacement": ""}]),
    )
    chat = bring(export).one
    assert said(chat)[1::2] == ["**hi**\n\n```python\nprint(1)\n```", "```\nprint(2)\n```", ""]
    assert len(blocks(chat, "tool_use")) == len(blocks(chat, "tool_result")) == 1


def test_a_chatgpt_draft_loses_its_markup(bring):
    words = 'Here:\n:::writing{variant="email" subject="Bins" id="1"}\nDear council\n:::\nOK?'
    chat = bring(chatgpt_chat(("user", parts("Write")), ("assistant", parts(words)))).one
    assert said(chat)[1] == "Here:\n\n**Bins**\n\nDear council\n\nOK?"


def test_librechat_artifacts_and_old_thinking_lose_their_markup(bring):
    words = ':::thinking\nEasy.\n:::\n:::artifact{title="Page"}\n```\n<p>\n```\n:::'
    messages = [{"isCreatedByUser": True, "text": ":::"}, {"text": words}]
    chat = bring({"messages": messages}).one
    assert said(chat) == [":::", "**Page**\n\n```\n<p>\n```"]
    assert blocks(chat, "thinking")[0]["thinking"] == "Easy."


@pytest.mark.parametrize("has_reply", [True, False])
def test_a_picture_that_only_chatgpts_library_lists_joins_its_reply(app, bring, owner, has_reply):
    def at(minute, role, words):
        return role, parts(words) | {"create_time": f"2026-08-01T10:0{minute}:00Z"}

    reply = [at(2, "assistant", "Drawn.")] if has_reply else []
    chat = chatgpt_chat(at(0, "user", "Draw"), *reply, at(5, "user", "Thanks"))
    entry = {"file_id": "file_1", "file_name": "Heron.png", "library_artifact_type": "image"}
    entry |= {"origination_thread_id": "c", "created_at": "2026-08-01T10:01:00Z"}
    files = {"conversations-000.json": [chat], "library_files.json": [entry]}
    export = zipped(files | {"file_1.dat": PICTURE, "file_2.dat": b"Stray"})
    imported = bring(export)
    names = [[file.name for file in message.files.all()] for message in tree.branch(imported.one)]
    assert names == [[], ["Heron.png"], []]
    assert app.open(owner, imported.one.pk).find(".//figure/img")
    assert imported.report.endswith(
        "Left out:\n- Files that no conversation refers to (1): file_2.dat\n"
    )
    assert "Nothing new" in bring(export).report

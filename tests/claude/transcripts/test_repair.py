import codecs
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from chat.management.repair.command import main
from chat.simulator import sample_conversation
from tests.claude.transcripts.builders import (
    CALL,
    DAMAGED,
    FAULTS,
    PIXEL,
    RESULT,
    THOUGHT,
    alternating,
    as_session,
    resumed,
    text,
    thinking_in,
)
from tests.imports.helpers import SAMPLES, as_lines, mutated, refusal_of, sample
from tests.support.environment import clean_environment
from tests.support.server import ROOT

SESSION = (SAMPLES / "claude-code.jsonl").read_bytes()
ROUNDS = 150


def test_the_stuck_request_is_accepted_after_repair(repair, simulator):
    assert refusal_of(simulator, sample("messages-api.json"))
    outcome = repair((SAMPLES / "messages-api.json").read_bytes())
    assert (outcome.status, refusal_of(simulator, outcome.json)) == (0, "")
    assert "messages.5: has thinking without a signature" in outcome.told
    assert "messages.5: has a tool call, `stock`" in outcome.told
    before = (SAMPLES / "messages-api.json").read_bytes().splitlines()
    (changed,) = [line for line in outcome.content.splitlines() if line not in before]
    assert b"Any news on the chard?" in changed


@pytest.mark.parametrize(("options", "removed"), [((), 2), (("--error", DAMAGED), 1)])
def test_the_stuck_session_changes_only_where_it_must(repair, simulator, options, removed):
    outcome = repair(SESSION, *options)
    assert refusal_of(simulator, {"messages": resumed(sample("claude-code.jsonl"))})
    assert refusal_of(simulator, {"messages": resumed(outcome.lines)}) == ""
    before, after = SESSION.splitlines(), outcome.content.splitlines()
    assert len(after) == len(before) - removed
    assert len([line for line in after if line not in before]) == removed  # Their children.
    assert "line 24: has thinking" in outcome.told


@pytest.mark.parametrize("as_file", [list, as_session])
@pytest.mark.parametrize(("fault", "kept"), [("E1", 2), ("E2", 2), ("E3", 3)])
def test_with_the_error_only_the_thinking_that_must_go_goes(
    repair, simulator, fault, kept, as_file
):
    stuck = sample_conversation(fault, model="claude-opus-5-6")
    error = refusal_of(simulator, {"system": stuck.system, "messages": stuck.messages})
    outcome = repair(as_file(stuck.messages), "--error", error)
    messages = outcome.json if as_file is list else resumed(outcome.lines)
    assert len(thinking_in(messages)) == kept
    assert refusal_of(simulator, {"system": stuck.system, "messages": messages}) == ""


@pytest.mark.parametrize("with_error", [False, True])
@pytest.mark.parametrize("as_file", [list, as_session])
@pytest.mark.parametrize("fault", FAULTS)
def test_what_can_be_seen_is_found_and_mended(repair, simulator, fault, as_file, with_error):
    error = refusal_of(simulator, {"messages": FAULTS[fault]})
    assert error
    assert repair(as_file(FAULTS[fault]), "--check").status == 1
    outcome = repair(as_file(FAULTS[fault]), *(["--error", error] if with_error else []))
    messages = outcome.json if as_file is list else resumed(outcome.lines)
    assert (outcome.status, refusal_of(simulator, {"messages": messages})) == (0, "")
    assert repair(outcome.content, "--check").status == 0


def test_mending_a_turn_retires_the_thinking_after_it_and_none_before(repair):
    before, after = THOUGHT, THOUGHT | {"thinking": "Later."}
    messages = alternating("1", [before, CALL], "2", [after, text("Yes")], "3")
    outcome = repair(messages, "--error", "messages.1: `tool_use` ids were found without results")
    assert thinking_in(outcome.json) == [before]


def test_a_refused_image_gives_way_to_a_note(repair):
    messages = alternating([PIXEL, text("1")], [CALL], [RESULT | {"content": [PIXEL]}])
    error = "messages.2.content.0.tool_result.content.0.image.source.base64: image exceeds 5 MB"
    first, _, last = repair(messages, "--error", error).json
    assert first == messages[0]
    assert "no longer available" in last["content"][0]["content"][0]["text"]


def test_an_open_loop_that_lost_its_thinking_is_sent_with_thinking_off(repair, simulator):
    body = {"model": "claude-haiku-4-5", "thinking": {"type": "enabled", "budget_tokens": 1024}}
    outcome = repair(body | {"messages": alternating("Hi", [THOUGHT, CALL], [RESULT])})
    assert refusal_of(simulator, outcome.json) == ""


@pytest.mark.parametrize("end", [[[RESULT]], []])
def test_bare_messages_have_no_setting_to_turn_off_so_their_loop_is_closed(repair, simulator, end):
    body = {"model": "claude-haiku-4-5", "thinking": {"type": "enabled", "budget_tokens": 1024}}
    error = refusal_of(simulator, body | {"messages": alternating("Hi", [CALL], [RESULT])})
    outcome = repair(alternating("Hi", [CALL], *end), "--error", error)
    assert (outcome.status, refusal_of(simulator, body | {"messages": outcome.json})) == (0, "")


def test_thinking_in_lines_that_a_summary_kept_is_found(repair):
    lines = [
        json.loads(line) for line in as_session(alternating("1", [THOUGHT, text("2")])).splitlines()
    ]
    segment = {"headUuid": "1", "anchorUuid": "s", "tailUuid": "2"}
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    lines.append(boundary | {"compactMetadata": {"preservedSegment": segment}})
    lines.append(lines[0] | {"uuid": "s", "parentUuid": "b", "isCompactSummary": True})
    outcome = repair(as_lines(lines), "--error", DAMAGED)
    assert [line["uuid"] for line in outcome.lines] == ["0", "2", "b", "s"]
    assert outcome.lines[2]["compactMetadata"]["preservedSegment"]["headUuid"] == "2"


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("API Error: 529 Overloaded", "wait"),
        ('{"error": {"type": "api_error", "message": "Internal server error"}}', "wait"),
        ("prompt is too long: 9 tokens > 8", "Compact and retry"),
    ],
)
def test_an_error_that_no_repair_helps_costs_no_thinking(repair, error, advice):
    outcome = repair(SESSION, "--error", error)
    assert (outcome.status, outcome.content) == (1, None)
    assert advice in outcome.told


def test_check_writes_nothing_and_sets_the_status(repair):
    stuck = repair(SESSION, "--check")
    assert (stuck.status, stuck.content) == (1, None)
    assert repair(repair(SESSION, "--error", DAMAGED).content, "--check").status == 0
    assert repair(alternating("Hi", [THOUGHT, text("Yes")]), "--check").status == 0
    assert repair((SAMPLES / "chatgpt.json").read_bytes(), "--check").status == 2


@pytest.mark.parametrize("name", ["claude-code.jsonl", "messages-api.json"])
@pytest.mark.parametrize(
    "save",
    [
        lambda content: codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n"),
        lambda content: content.decode().encode("utf-16"),
    ],
)
def test_the_copy_is_saved_as_the_file_was(repair, name, save):
    content = (SAMPLES / name).read_bytes()
    assert repair(save(content)).content == save(repair(content).content)


def test_a_last_line_cut_short_is_named_and_left_out(repair):
    outcome = repair(SESSION + b'{"type":"user","mess')
    assert "line 31: is cut short" in outcome.told
    assert outcome.content == repair(SESSION).content


def test_it_overwrites_neither_its_input_nor_an_earlier_copy(tmp_path, capsys):
    given = tmp_path / "a.jsonl"
    given.write_bytes(SESSION)
    (tmp_path / "link").symlink_to(given)
    assert main([str(given), "--output", str(tmp_path / "link")]) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert main([str(given)]) == main([str(given)]) == 0
    assert len(list(tmp_path.glob("a.repaired*.jsonl"))) == 2
    assert given.read_bytes() == SESSION


def test_it_works_in_a_pipe_without_django_or_the_sdk(repair, tmp_path):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / "manage.py", "repair", "-"],
        input=SESSION,
        capture_output=True,
        env=clean_environment(THREADMEND_DATA_DIR=tmp_path / "data"),
        check=True,
    )
    assert done.stdout == repair(SESSION).content
    assert b"django" not in done.stderr
    assert b"anthropic" not in done.stderr


@pytest.mark.parametrize("name", ["claude-code.jsonl", "messages-api.json"])
def test_a_mutated_sample_is_refused_clearly_or_repaired(repair, name):
    chance, repaired = random.Random(name), 0
    errors = [DAMAGED, "messages.0.content.1: could not process image", "messages.1: tool_use ids"]
    for _ in range(ROUNDS):
        value = mutated(sample(name), chance)
        options = ["--error", chance.choice(errors)] if chance.random() < 0.5 else []
        outcome = repair(as_lines(value) if name.endswith("jsonl") else value, *options)
        if outcome.status == 2:
            assert "was not repaired: " in outcome.told
        elif outcome.content:
            repaired += 1
            assert outcome.lines if name.endswith("jsonl") else outcome.json
    assert repaired > ROUNDS / 10


def test_real_errors_cost_thinking_only_where_removing_it_helps(repair, reference):
    messages = alternating("Hi", [THOUGHT, text("Yes")], "Well?")
    for case in map(json.loads, (reference / "cases/errors.jsonl").read_text().splitlines()):
        body = case["body"] if isinstance(case["body"], str) else json.dumps(case["body"])
        outcome = repair(messages, "--error", f"API Error: {case['status']} {body}")
        if case["strip_helps"]:
            assert (outcome.status, thinking_in(outcome.json)) == (0, []), case["id"]
        elif case["kind"] == "not_history":
            assert outcome.content is None, case["id"]


SOUND_TURNS = ["1", [THOUGHT, CALL], [RESULT], [text("Fourteen.")]]
SECOND_CALL, SECOND_RESULT = CALL | {"id": "t2"}, RESULT | {"tool_use_id": "t2"}
AS_JPEG = PIXEL | {"source": PIXEL["source"] | {"media_type": "image/jpeg"}}
SMALLEST = {
    "messages.5.content.0.tool_use.mine: Extra inputs are not permitted": (
        ["2", [SECOND_CALL | {"mine": 1}], [SECOND_RESULT]],
        ["2", [SECOND_CALL], [SECOND_RESULT]],
    ),
    "messages: text content blocks must contain non-whitespace text": (
        ["2", [text("\n\n"), SECOND_CALL], [SECOND_RESULT]],
        ["2", [SECOND_CALL], [SECOND_RESULT]],
    ),
    "This model does not support assistant message prefill.": ([], [[text("Please continue.")]]),
    "messages.4.content.0.image.source.base64.data: Image does not match the provided media type": (
        [[AS_JPEG]],
        [[PIXEL]],
    ),
    "container_id is required when there are pending tool uses generated by code execution": (
        ["2", [SECOND_CALL | {"caller": {"tool_id": "s"}}], [SECOND_RESULT]],
        ["2", [text("[Earlier tool call: stock {}]")], [text("[Earlier tool result: 14]")]],
    ),
    "messages.5.content.0: Invalid `encrypted_index` in `text` block": (
        ["2", [text("Yes") | {"citations": [{"encrypted_index": "x"}]}], "3"],
        ["2", [text("Yes")], "3"],
    ),
}


@pytest.mark.parametrize("error", SMALLEST)
def test_an_error_about_one_thing_leaves_the_other_tool_calls_alone(repair, error):
    stuck, mended = (alternating(*SOUND_TURNS, *end) for end in SMALLEST[error])
    outcome = repair(stuck, "--error", error)
    assert (outcome.status, outcome.json) == (0, mended)
    assert repair(as_session(stuck), "--error", error).status == 0


@pytest.mark.parametrize(
    "error",
    [
        "messages: text content blocks must be non-empty",
        "messages.130: `tool_use` ids were found without `tool_result` blocks immediately after",
        "messages.17.content.0: Invalid `encrypted_content` in `search_result` block",
    ],
)
def test_an_error_whose_cause_is_not_in_the_file_changes_nothing(repair, error):
    outcome = repair(alternating(*SOUND_TURNS, "2"), "--error", error)
    assert (outcome.status, outcome.content) == (1, None)


def test_a_mislabelled_screenshot_is_seen_without_the_error(repair):
    stuck, mended = (
        alternating("1", [CALL], [RESULT | {"content": [image]}]) for image in (AS_JPEG, PIXEL)
    )
    assert (repair(stuck, "--check").status, repair(stuck).json) == (1, mended)


def test_what_is_never_sent_stays_in_a_line_that_changes(repair):
    lines = as_session(alternating("1", [CALL, text("")], [RESULT])).splitlines(keepends=True)
    kept = b',"toolUseResult": {"stdout": "\\u00e9"}}\n'
    outcome = repair(b"".join(lines[:-1]) + lines[-1][:-2] + kept)
    assert outcome.lines[-1]["parentUuid"] == "1"
    assert outcome.content.endswith(kept)


def test_it_does_not_append_to_its_input_through_standard_output(tmp_path, monkeypatch):
    given = tmp_path / "a.jsonl"
    given.write_bytes(SESSION)
    with given.open("a") as redirected:
        monkeypatch.setattr(sys, "stdout", redirected)
        assert main([str(given), "--output", "-"]) == 2
    assert given.read_bytes() == SESSION


@pytest.mark.parametrize("options", [(), ("--error", "LAST")])
@pytest.mark.parametrize("fault", ["duplicate-id", "empty-error", "foreign-id", "long-name"])
def test_a_session_with_refused_calls_keeps_every_word(repair, simulator, fault, options):
    stuck = (Path(__file__).parent / "sessions" / f"{fault}.jsonl").read_bytes()
    lines = [json.loads(line) for line in stuck.splitlines()]
    error = lines[-1]["message"]["content"][0]["text"]
    assert error.rpartition('"message":"')[2][:-3] in refusal_of(
        simulator, {"messages": resumed(lines)}
    )
    assert repair(stuck, "--check").status == 1
    outcome = repair(stuck, *(option.replace("LAST", error) for option in options))
    assert (outcome.status, refusal_of(simulator, {"messages": resumed(outcome.lines)})) == (0, "")
    for words in (b"A green fox", b"A blue wave", b"apples", b"No such tool", b'"tool_use"'):
        assert outcome.content.count(words) == stuck.count(words)
    assert repair(outcome.content, "--check").status == 0


def test_every_image_over_the_stated_limit_goes_in_one_run(repair):
    large = PIXEL | {"source": PIXEL["source"] | {"data": PIXEL["source"]["data"] + "A" * 900}}
    error = "messages.0.content.0.image.source.base64: image exceeds 1 kB: 999 bytes > 900 bytes"
    outcome = repair(alternating([large], "Yes", [PIXEL], "Yes", [large]), "--error", error)
    assert [message["content"][0]["type"] for message in outcome.json[::2]] == [
        "text",
        "image",
        "text",
    ]


@pytest.mark.parametrize(
    "error",
    [
        "messages.1.content.0.tool_use.mine: Extra inputs are not permitted",
        "messages.0.content.0.image.source.base64: Could not process image",
    ],
)
def test_the_error_that_a_session_ends_in_counts_until_it_is_mended(repair, error):
    lines = as_session(alternating([PIXEL], [CALL | {"mine": 1}], [RESULT, PIXEL], error))
    stuck = lines[:-2] + b',"isApiErrorMessage":true}\n'
    assert repair(stuck, "--check").status == 1
    assert repair(repair(stuck).content, "--check").status == 0

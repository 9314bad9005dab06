import json
import random

import pytest

from tests.claude.transcripts.builders import DAMAGED, PIXEL
from tests.imports.helpers import mutated, sample

SUFFIX = 6


@pytest.fixture
def export():
    """The sample without its summary, so that every message is sent."""
    export = sample("opencode-v1.json")
    del export["messages"][3:5]
    return export


def parts(export, kind=None):
    return [p for m in export["messages"] for p in m["parts"] if kind in (None, p["type"])]


def ids(export):
    holders = [export["info"], *(m["info"] for m in export["messages"]), *parts(export)]
    return [holder["id"] for holder in holders]


def test_the_copy_is_a_new_session_without_the_thinking_that_must_go(repair, export):
    assert repair(export, "--check").status == 1
    outcome = repair(export, "--error", DAMAGED)
    copy = outcome.json
    assert [part["text"] for part in parts(copy, "reasoning")] == ["Run it once before editing."]
    assert [new[:-SUFFIX] for new in ids(copy)] == [i for i in ids(export) if i != "prt_sample021"]
    assert f"opencode -s {copy['info']['id']}" in outcome.told
    for message in copy["messages"]:
        assert message["info"].get("parentID", ids(copy)[0]) in ids(copy)
        assert all(part["messageID"] == message["info"]["id"] for part in message["parts"])
    assert repair(copy, "--check").status == 0
    assert not set(ids(copy)) & set(ids(repair(export).json))


def test_messages_are_counted_from_the_last_summary(repair):
    error = "messages.3.content.0: Invalid `signature` in `thinking` block"
    (kept,) = parts(repair(sample("opencode-v1.json"), "--error", error).json, "reasoning")
    assert kept["text"] == "This looks like grams labelled as kilograms."


def test_calls_and_their_results_are_mended_in_their_part(repair, export):
    first, second = parts(export, "tool")
    second.update(callID=first["callID"], tool="x" * 300)
    second["state"].update(status="error", error="")
    first, second = parts(repair(export).json, "tool")
    assert first["callID"] != second["callID"]
    assert (len(second["tool"]), bool(second["state"]["error"])) == (200, True)


def test_a_note_takes_the_place_of_a_refused_image_in_the_order_of_the_parts(repair, export):
    url = f"data:image/png;base64,{PIXEL['source']['data']}"
    image = {"type": "file", "mime": "image/png", "filename": "hive.png", "url": url}
    export["messages"][0]["parts"][1].update(image)
    parts(export, "tool")[0]["state"]["attachments"] = [image]
    copy = repair(export, "--error", "image exceeds 1 byte: 9 bytes > 1 bytes").json
    assert url not in json.dumps(copy)
    prompt = sorted(copy["messages"][0]["parts"], key=lambda part: part["id"])
    assert [part["type"] for part in prompt] == ["text", "text", "file"]
    assert "hive.png" in prompt[1]["text"]
    assert "hive.png" in parts(copy, "tool")[0]["state"]["output"]


def test_a_sanitized_export_is_refused(repair, export):
    for part in parts(export, "text"):
        part["text"] = "[redacted:text:1]"
    assert "--sanitize" in repair(export).told


def test_a_mutated_export_is_refused_clearly_or_repaired(repair, export):
    chance = random.Random(1)
    errors = [DAMAGED, "messages.1: tool_use ids", "could not process image"]
    outcomes = [
        repair(mutated(export, chance), "--error", chance.choice(errors)) for _ in range(150)
    ]
    assert all("was not repaired: " in each.told for each in outcomes if each.status == 2)
    assert sum(bool(each.content and each.json) for each in outcomes) > 15

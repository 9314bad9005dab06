import io
import json
import re
import urllib.error
import urllib.request
import zipfile
from dataclasses import dataclass
from pathlib import Path

from django.core.management import call_command

from chat.claude.blocks import text_of
from chat.conversations import tree
from chat.conversations.notices import worded
from chat.models import Conversation
from chat.simulator import KEY

SAMPLES = Path(__file__).parent / "samples"
NAMES = sorted(path.name for path in SAMPLES.iterdir())
FIELDS = ("role", "state", "position", "model", "stop_reason", "usage")
STUCK = ["claude-code.jsonl", "opencode-v1.json", "opencode-v2.json", "messages-api.json"]


def sample(name):
    text = (SAMPLES / name).read_text()
    return [*map(json.loads, text.splitlines())] if name.endswith("jsonl") else json.loads(text)


def as_lines(records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return buffer.getvalue()


@dataclass
class Imported:
    conversations: list
    report: str

    @property
    def one(self):
        (conversation,) = self.conversations
        return conversation


def run_import(user, path, *options):
    out, err = io.StringIO(), io.StringIO()
    call_command(
        "import_chats", str(path), "--user", user.username, *options, stdout=out, stderr=err
    )
    ids = [re.fullmatch("/c/(.+)/", line)[1] for line in out.getvalue().splitlines()]
    return Imported([Conversation.objects.get(pk=pk) for pk in ids], err.getvalue())


def bubbles(messages):
    return [message for message in messages if message.role != "note"]


def said(conversation):
    """The text of each message in view."""
    return [text_of(message.blocks).strip() for message in bubbles(tree.branch(conversation))]


def blocks(conversation, kind):
    return [b for m in tree.branch(conversation) for b in m.blocks if b["type"] == kind]


def notices(conversation):
    return [worded(notice) for message in conversation.messages.all() for notice in message.notices]


def outline(conversation):
    """All that two imports of one file have in common."""
    messages = list(conversation.messages.order_by("pk"))
    place = {message.pk: index for index, message in enumerate(messages)}
    return {
        "title": conversation.title,
        "instructions": conversation.instructions,
        "flags": (conversation.is_pinned, conversation.is_archived),
        "leaf": place[conversation.leaf_id],
        "messages": [
            {
                "parent": place.get(m.parent_id),
                **{name: getattr(m, name) for name in FIELDS},
                "notices": list(map(worded, m.notices)),
                "blocks": [
                    (b["name"], b["size"]) if b["type"] == "attachment" else b for b in m.blocks
                ],
                "files": {key: m.files.get(pk=pk).name for key, pk in m.generated.items()},
                "repairs": [(r.details, r.cause, r.asked_by) for r in m.repairs.all()],
            }
            for m in messages
        ],
    }


def refusal_of(simulator, body):
    """What the strict simulator has against a request; nothing if it answers."""
    try:
        answer_to(simulator, body)
    except urllib.error.HTTPError as error:
        with error:
            return error.read().decode()
    return ""


def answer_to(simulator, body):
    headers = {
        "x-api-key": KEY,
        "anthropic-version": "2026-10-21",
        "content-type": "application/json",
    }
    body = {"model": "claude-opus-5-6", "max_tokens": 4096} | body
    request = urllib.request.Request(
        f"{simulator.url}/v1/messages", json.dumps(body).encode(), headers
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def records_of(export):
    return json.loads(zipfile.ZipFile(io.BytesIO(export)).read("threadmend.json"))


ODD_VALUES = [None, "", "x\ud83d\0", 0, -1, 10**30, 1.5, True, [], {}, [None], [[1]], {"type": []}]
ODD_VALUES += ["attachment", "tool_use", "tool_result", "thinking", "user", "assistant", "note"]


def mutated(original, chance):
    """A copy with a few values removed, swapped, or replaced by something odd."""
    value = json.loads(json.dumps(original))
    places, waiting = [], [value]
    while waiting:
        holder = waiting.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key, json.dumps(holder[key])))
            if isinstance(holder[key], dict | list):
                waiting.append(holder[key])
    for holder, key, _ in chance.sample(places, chance.randint(1, 12)):
        action = chance.random()
        if action < 0.25 and isinstance(holder, dict):
            del holder[key]
        elif action < 0.5:
            holder[key] = json.loads(chance.choice(places)[2])
        else:
            holder[key] = json.loads(json.dumps(chance.choice(ODD_VALUES)))
    return value

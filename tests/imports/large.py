"""Large files for the benchmark, the same for each seed.

python -m tests.imports.large export|session FILE MEGABYTES
"""

import itertools
import json
import random
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

START = datetime(2025, 1, 1, tzinfo=UTC)
ROOT = "00000000-0000-4000-8000-000000000000"


class Inventor:
    """Words are as unevenly frequent as in real prose, which is what a search index feels."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        letters = "etaoinshrdlucmfwypvbg"
        words = [
            "".join(self.random.choices(letters, k=self.random.randint(2, 9)))
            for _ in range(30_000)
        ]
        weights = [1 / rank for rank in range(1, len(words) + 1)]
        self.pool = self.random.choices(words, weights, k=500_000)
        self.ticks = itertools.count()

    def prose(self, words):
        start = self.random.randrange(len(self.pool) - words)
        return " ".join(self.pool[start : start + words]) + "."

    def id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def time(self):
        return (START + timedelta(seconds=next(self.ticks))).isoformat()


def conversation(invent, length):
    """As claude.ai exports it."""
    messages, parent = [], ROOT
    for index in range(length):
        is_reply = index % 2
        said = invent.prose(250 if is_reply else 40)
        thinking = [{"type": "thinking", "thinking": invent.prose(60), "signature": "c2ln" * 60}]
        messages.append(
            {
                "uuid": invent.id(),
                "text": said,
                "content": [*thinking * is_reply, {"type": "text", "text": said, "citations": []}],
                "sender": "assistant" if is_reply else "human",
                "created_at": invent.time(),
                "attachments": [],
                "files": [],
                "parent_message_uuid": parent,
            }
        )
        parent = messages[-1]["uuid"]
    return {
        "uuid": invent.id(),
        "name": invent.prose(4),
        "account": {"uuid": "one-account"},
        "chat_messages": messages,
    }


def write_export(path, megabytes, *, length=20, seed=1):
    """A claude.ai `conversations.json`. Returns its number of messages."""
    invent, messages = Inventor(seed), 0
    with Path(path).open("w") as file:
        while file.tell() < megabytes * 1e6:
            file.write(("," if messages else "[") + json.dumps(conversation(invent, length)))
            messages += length
        file.write("]")
    return messages


def write_session(path, megabytes, *, seed=1):
    """A Claude Code session with thinking and tool calls. Returns its number of lines."""
    invent = Inventor(seed)
    session, parent, lines = invent.id(), None, 0
    with Path(path).open("w") as file:
        while file.tell() < megabytes * 1e6:
            for role, message in _exchange(invent):
                line = {"parentUuid": parent, "isSidechain": False, "type": role}
                parent = invent.id()
                line |= {"message": {"role": role, **message}, "uuid": parent}
                line |= {"timestamp": invent.time(), "sessionId": session, "cwd": "/home/dev"}
                file.write(json.dumps(line, separators=(",", ":")) + "\n")
                lines += 1
    return lines


def _exchange(invent):
    yield "user", {"content": invent.prose(30)}
    for _ in range(4):
        response, call = {"id": f"msg_{invent.id()}", "model": "claude-opus-5"}, invent.id()
        thinking = {"type": "thinking", "thinking": invent.prose(80), "signature": "c2ln" * 200}
        use = {"type": "tool_use", "id": call, "name": "Read", "input": {"path": invent.prose(1)}}
        result = {"type": "tool_result", "tool_use_id": call, "content": invent.prose(700)}
        yield "assistant", response | {"content": [thinking]}
        yield "assistant", response | {"content": [use]}
        yield "user", {"content": [result]}
    answer = [{"type": "text", "text": invent.prose(150)}]
    yield "assistant", {"id": f"msg_{invent.id()}", "content": answer}


if __name__ == "__main__":
    kind, target, size = sys.argv[1:]
    print({"export": write_export, "session": write_session}[kind](target, float(size)))

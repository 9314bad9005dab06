"""Small exports, with only the fields that a test is about."""

from tests.imports.helpers import as_lines, sample

PIXEL = sample("messages-api.json")["messages"][0]["content"][1]


def claude_chat(*messages, **fields):
    return {"uuid": "c", "name": "Chat", "chat_messages": list(messages)} | fields


def claude_message(sender, text, **fields):
    return {"uuid": text, "sender": sender, "text": text} | fields


def session(*lines):
    """Each line follows the one before, unless it says otherwise."""
    return as_lines(
        {"uuid": str(n), "parentUuid": str(n - 1) if n else None, "sessionId": "s"} | line
        for n, line in enumerate(lines)
    )


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}} | fields


def assistant(content):
    return {"type": "assistant", "message": {"role": "assistant", "content": content}}


def chatgpt_chat(*messages):
    nodes = (
        {"parent": str(n - 1) if n else None, "message": {"author": {"role": role}} | fields}
        for n, (role, fields) in enumerate(messages)
    )
    return {"id": "c", "mapping": dict(enumerate(nodes))}


def parts(words, **metadata):
    return {"content": {"content_type": "text", "parts": [words]}, "metadata": metadata}

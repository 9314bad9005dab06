from chat.claude.blocks import is_thinking
from tests.imports.helpers import as_lines, sample

DAMAGED = "API Error: 400 messages.1.content.0: Invalid `signature` in `thinking` block"
PIXEL = sample("messages-api.json")["messages"][0]["content"][1]
CALL = {"type": "tool_use", "id": "t1", "name": "stock", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "14"}
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}


def text(words):
    return {"type": "text", "text": words}


def alternating(*contents):
    return [{"role": ("user", "assistant")[n % 2], "content": c} for n, c in enumerate(contents)]


def as_session(messages):
    """One line for each block, as Claude Code writes them."""
    lines = []
    for number, message in enumerate(messages):
        content = message["content"]
        for block in content if isinstance(content, list) else [text(content)]:
            links = {"parentUuid": str(len(lines) - 1) if lines else None, "uuid": str(len(lines))}
            fields = {"id": f"m{number}", "role": message["role"], "content": [block]}
            lines.append({**links, "type": message["role"], "message": fields, "sessionId": "s"})
    return as_lines(lines)


def resumed(lines):
    """What leads to the last line, whose links must all hold."""
    by_uuid = {line["uuid"]: line for line in lines if "uuid" in line}
    assert all(line["parentUuid"] in (None, *by_uuid) for line in by_uuid.values())
    messages, line = [], list(by_uuid.values())[-1]
    while line:
        if "message" in line and not line.get("isApiErrorMessage"):
            messages.insert(0, {"role": line["type"], "content": line["message"]["content"]})
        line = by_uuid.get(line["parentUuid"])
    return messages


def thinking_in(messages):
    return [
        b
        for m in messages
        if isinstance(m["content"], list)
        for b in m["content"]
        if is_thinking(b)
    ]


FOREIGN = [CALL | {"type": "server_tool_use", "id": "call_1"}, RESULT | {"tool_use_id": "call_1"}]
FAULTS = {
    "only thinking": alternating("Hi", [THOUGHT], "Well?"),
    "blank reply": alternating("Hi", [text("\n\n")], "Well?"),
    "blank prompt": alternating("Hi", "Yes", [text("")]),
    "open call": alternating("Hi", [CALL]),
    "one of two calls": alternating("Hi", [CALL, CALL | {"id": "t2"}], [RESULT]),
    "stray result": alternating("Hi", "Yes", [RESULT]),
    "result twice": alternating("Hi", [CALL], [RESULT, RESULT]),
    "open search": alternating(
        "Hi", [CALL | {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search"}], "?"
    ),
    "repeated id": alternating("Hi", [CALL], [RESULT], [CALL], [RESULT], [CALL], [RESULT]),
    "repeated id in one reply": alternating("Hi", [CALL, CALL], [RESULT, RESULT]),
    "foreign id": alternating(
        "Hi", [CALL | {"id": "stock:0"}], [RESULT | {"tool_use_id": "stock:0"}]
    ),
    "foreign server tool": alternating("Hi", FOREIGN, "And?", FOREIGN, "Well?"),
    "long name": alternating("Hi", [CALL | {"name": "stock " * 40}], [RESULT]),
    "no name": alternating("Hi", [CALL | {"name": ""}], [RESULT]),
    "empty error": alternating("Hi", [CALL], [RESULT | {"content": [], "is_error": True}]),
    "half emoji": alternating("Hi", [CALL], [RESULT | {"content": "cut \ud83d"}]),
    "dumped object": alternating(
        "Hi", [text("Yes") | {"citations": None, "parsed_output": None}], "?"
    ),
}

import json

import lxml.html

from chat.simulator import Script
from tests.tools.helpers import call, calling

ON = {"tools": ["artifacts"]}
DONE = Script(text="Done.")
PLAN = "# Plan\n\nFirst darn.\n\nThen patch.\n"


def create(content=PLAN, kind="markdown", name="plan", title="The plan"):
    return call("create_artifact", id=name, kind=kind, title=title, content=content)


def edit(old, new, name="plan"):
    return call("edit_artifact", id=name, old=old, new=new)


def write(tab, *calls, **fields):
    tab.app.simulator.script(calling(*calls), DONE)
    return tab.say("Write", **ON | fields)


def cut_short(made, after):
    """A response that reaches its length limit just after those characters of a call's JSON."""
    arrived = "".join(json.dumps(made["input"]).partition(after)[:2])
    delta = {"type": "input_json_delta", "partial_json": arrived}
    events = [
        {"type": "message_start", "message": {}},
        {"type": "content_block_start", "index": 0, "content_block": made | {"input": {}}},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}},
        {"type": "message_stop"},
    ]
    lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Script(sse="".join(lines).encode())


def address(tab, card=-1):
    return f"/c/{tab.id}/artifacts/{tab.find('.//@data-version')[card]}/"


def text_of(tab, card=-1):
    return tab.client.get(f"{address(tab, card)}download/").text


def panel(tab, part="", card=-1):
    return lxml.html.fromstring(f"<div>{tab.client.get(address(tab, card) + part).text}</div>")


def save(tab, text, card=-1):
    response = tab.client.post(f"{address(tab, card)}save/", {"text": text})
    tab.settle()
    return response

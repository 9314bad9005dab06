import json
import random

import anthropic
import httpx2
import pytest

from chat.claude.assembly import Assembly
from chat.claude.catalog import Feature, Model
from chat.claude.errors import ApiError
from chat.claude.estimates import history_tokens
from chat.claude.history import build_history
from chat.claude.request import Options, build_request
from chat.claude.sse import EventReader
from chat.claude.turns import Turn
from chat.conversations.notices import dropped_thinking
from chat.replies.meter import estimated
from chat.replies.partial import PartialReply


def sse(*events):
    return "".join(
        f"event: {e['type']}\r\ndata: {json.dumps(e, ensure_ascii=False)}  \r\n\r\n" for e in events
    ).encode()


def start(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


def delta(index, kind, value):
    return {
        "type": "content_block_delta",
        "index": index,
        "delta": {"type": f"{kind}_delta", kind: value},
    }


OPENING = {
    "type": "message_start",
    "message": {"model": "m", "usage": {"input_tokens": 5, "output_tokens": 1}},
}
CLOSING = [
    {
        "type": "message_delta",
        "delta": {"stop_reason": "end_turn"},
        "usage": {"input_tokens": None, "output_tokens": 9},
    },
    {"type": "message_stop"},
]
OVERLAPPING = sse(
    OPENING,
    start(0, type="thinking", thinking="", signature=""),
    delta(0, "thinking", "Hm \u2028"),
    start(1, type="text", text=""),
    {"type": "ping"},
    {"type": "something_new"},
    delta(1, "text", "北京 🧵"),
    delta(0, "signature", "abc"),
    *CLOSING,
)


def receive(data, size=None, reply=None):
    """Feed a response to a reply as a provider and the exchange do. Also returns its error."""
    reply, sizes = reply or PartialReply(), random.Random(1)
    reader, response = EventReader(), Assembly()
    while not (reader.has_ended or reader.error):
        cut = size or sizes.randint(1, 2000)
        events = reader.feed(data[:cut]) if data else reader.close()
        data = data[cut:]
        reply.follow(response, events)
        try:
            response.take(events)
        except ApiError as error:
            return reply, error
    return reply, reader.error


def rebuilt(reply):
    copy = PartialReply()
    copy.replay(reply.journal)
    return copy


def assemble(data, size=None):
    reply, error = receive(data, size)
    assert error is None
    return reply.response


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_blocks_are_tracked_by_index_wherever_the_bytes_are_cut(size):
    assembly = assemble(OVERLAPPING, size)
    assert assembly.blocks == [
        {"type": "thinking", "thinking": "Hm \u2028", "signature": "abc"},
        {"type": "text", "text": "北京 🧵"},
    ]
    assert assembly.usage == {"input_tokens": 5, "output_tokens": 9}


def test_a_stream_cut_at_any_byte_has_failed_and_its_journal_rebuilds_it():
    for length in range(OVERLAPPING.rindex(b"}")):
        reply, error = receive(OVERLAPPING[:length])
        assert error
        assert rebuilt(reply).blocks == reply.blocks


def test_a_journal_rebuilds_a_paused_turn_without_a_response_that_failed_empty():
    reply = PartialReply()
    for data in (OVERLAPPING, sse(OPENING, start(0, type="text", text="")), OVERLAPPING):
        receive(data, 7, reply)
    assert len(reply.blocks) == 4
    assert rebuilt(reply).blocks == reply.blocks


@pytest.mark.parametrize(
    ("index", "text"), [(0, 5), (0, ["a"]), (0.0, "a"), ("0", "a"), (3, "for no block")]
)
def test_a_delta_that_does_not_fit_fails_and_leaves_what_came_before(index, text):
    events = start(0, type="text", text=""), delta(0, "text", "Kept"), delta(index, "text", text)
    reply, error = receive(sse(OPENING, *events, *CLOSING))
    assert error
    assert reply.blocks == [{"type": "text", "text": "Kept"}]


ODD = [None, True, -1, 10**30, 0.5, "", "x\0", [], [None], {}, {"type": []}, [{"type": 1}]]
ODD.append(json.loads("[" * 300 + "]" * 300))


def variations(value):
    """The value with each of its parts in turn replaced by each odd one."""
    yield from ODD
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {name: kept for name, kept in value.items() if name != key}
            yield from (value | {key: odd} for odd in variations(inner))


def test_no_odd_value_in_any_event_does_more_than_fail_the_response():
    fallback = {"iterations": [{"type": "fallback_message", "model": "other"}]}
    events = [
        OPENING | {"message": {"container": {"id": "c"}, "input_transformations": [{"type": "x"}]}},
        start(0, type="thinking", thinking="", signature=""),
        delta(0, "thinking", "Hm"),
        delta(0, "signature", "abc"),
        start(1, type="server_tool_use", id="s", name="web_search", input={}),
        delta(1, "text", "") | {"delta": {"type": "input_json_delta", "partial_json": "{}"}},
        start(2, type="web_search_tool_result", tool_use_id="s", content=[]),
        start(3, type="mcp_tool_listing", mcp_server_name="wiki"),
        start(4, type="text", text="A", citations=[]),
        delta(4, "text", "") | {"delta": {"type": "citations_delta", "citation": {"file_id": 1}}},
        CLOSING[0] | {"usage": fallback},
        CLOSING[1],
    ]
    model = Model("claude-opus-5-6", "Opus", features=frozenset({Feature.THINKING_BUDGET}))
    prompt = [{"type": "text", "text": "Hi"}]
    for at, event in enumerate(events):
        for odd in variations(event):
            lines = [f"data: {json.dumps(e)}\n" for e in [*events[:at], odd, *events[at + 1 :]]]
            reply, error = receive("".join(lines).encode())
            stored = Turn(1, "assistant", reply.blocks, not error, context={"tools": []})
            turns = [Turn(0, "user", prompt), stored, Turn(2, "user", prompt)]
            history = build_history("", [*turns, Turn(3, "assistant", [])], model)
            assert json.loads(build_request(history, model, Options()).payload)["messages"]
            assert history_tokens(history) + estimated(reply.response)[1] > 0
            assert dropped_thinking(reply.response.transformations) == []


def test_a_line_that_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr("chat.claude.sse.LONGEST_LINE", 10_000)
    assert "cannot be read" in receive(sse(OPENING) + b"data: " + b"x" * 20_000)[1].body


def test_every_recording_assembles_as_the_sdk_would_assemble_it(reference):
    for path in (reference / "recordings").glob("*.sse"):
        response = httpx2.Response(
            200, content=path.read_bytes(), headers={"content-type": "text/event-stream"}
        )
        transport = httpx2.MockTransport(lambda _, response=response: response)
        sdk = anthropic.Anthropic(
            api_key="unused",
            base_url="http://127.0.0.1",
            http_client=httpx2.Client(transport=transport),
        )
        with sdk.beta.messages.stream(model="m", max_tokens=1, messages=[]) as stream:
            theirs = stream.get_final_message().to_dict(mode="json", warnings=False)
        ours = assemble(path.read_bytes())
        assert ours.stop_reason == theirs["stop_reason"], path.name
        assert without_nulls(ours.blocks) == without_nulls(theirs["content"]), path.name


def without_nulls(blocks):
    return json.loads(
        json.dumps(blocks), object_hook=lambda o: {k: v for k, v in o.items() if v is not None}
    )


def test_an_empty_data_line_only_keeps_the_connection_alive():
    assert assemble(b"data:\n\n" + sse(OPENING) + b"data: \r\n" + sse(*CLOSING)).ended

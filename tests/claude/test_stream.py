import json
import random

import anthropic
import httpx2
import pytest

from chat.claude.errors import ApiError
from chat.claude.stream import Assembly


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


def assemble(data, size=None):
    assembly, sizes = Assembly(), random.Random(1)
    while data:
        cut = size or sizes.randint(1, 2000)
        assembly.feed(data[:cut])
        data = data[cut:]
    assembly.close()
    return assembly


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
        assembly, rebuilt = Assembly(), Assembly()
        assembly.feed(OVERLAPPING[:length])
        with pytest.raises(ApiError):
            assembly.close()
        rebuilt.feed(b"\n".join([*assembly.journal, b""]))
        assert rebuilt.blocks == assembly.blocks


def test_a_journal_that_is_saved_at_any_moments_rebuilds_a_paused_turn():
    for size in range(1, 200, 7):
        assembly, rebuilt = Assembly(), Assembly()
        for _ in range(2):
            assembly.expect_response()
            for start in range(0, len(OVERLAPPING), size):
                assembly.feed(OVERLAPPING[start : start + size])
                rebuilt.feed(b"\n".join([*assembly.journal, b""]))
                assembly.journal.clear()
                assert rebuilt.blocks == assembly.blocks
        assert len(rebuilt.blocks) == 4


@pytest.mark.parametrize(("index", "text"), [(0, 5), (0, ["a"]), (0.0, "a"), ("0", "a")])
def test_a_delta_of_the_wrong_type_fails_and_leaves_what_came_before(index, text):
    assembly = Assembly()
    block = {"type": "text", "text": ""}
    start = {"type": "content_block_start", "index": 0, "content_block": block}
    with pytest.raises(ApiError):
        assembly.feed(sse(OPENING, start, delta(0, "text", "Kept"), delta(index, "text", text)))
    assert assembly.blocks == [{"type": "text", "text": "Kept"}]
    assert b"Kept" in assembly.journal[-1]


def test_an_unreadable_event_is_a_failure_and_not_a_gap():
    with pytest.raises(ApiError):
        Assembly().feed(sse(OPENING, delta(3, "text", "for no block")))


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
    assembly = Assembly()
    assembly.feed(b'data:\n\ndata: {"type": "message_start", "message": {}}\n\ndata: \r\n')
    assert assembly.started

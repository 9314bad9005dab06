"""A reply as server-sent events. None stands wherever one delta's interval should pass."""

import base64
import json
import random

from bench.texts import words
from bench.upstream.script import MODEL, SEALED

RESULTS_PER_SEARCH = 10
SEALED_BYTES = 1800


def anthropic(deltas, searches=0, artifact=""):
    message = {"id": "msg_bench", "type": "message", "role": "assistant", "model": MODEL}
    usage = {"input_tokens": 10, "output_tokens": 1}
    yield _event("message_start", message={**message, "content": [], "usage": usage})
    blocks = [block for n in range(searches) for block in _search(n)]
    text = {"type": "text", "text": ""}, [_text(text) for text in deltas]
    blocks.append(_artifact(deltas, artifact) if artifact else text)
    for index, (block, changes) in enumerate(blocks):
        yield _event("content_block_start", index=index, content_block=block)
        for change in changes:
            yield from (_event("content_block_delta", index=index, delta=change), None)
        yield _event("content_block_stop", index=index)
    stop = {"stop_reason": "tool_use" if artifact else "end_turn", "stop_sequence": None}
    yield _event("message_delta", delta=stop, usage={"output_tokens": len(deltas) * 5})
    yield _event("message_stop")


def openai(deltas, searches=0):
    def chunk(finish=None, **delta):
        head = {"id": "chatcmpl-bench", "object": "chat.completion.chunk", "model": MODEL}
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({**head, 'created': 0, 'choices': [choice]})}\n\n"

    yield chunk(role="assistant")
    for text in deltas:
        yield from (chunk(content=text), None)
    yield chunk("stop")
    yield "data: [DONE]\n\n"


def _event(kind, **data):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"


def _text(text):
    return {"type": "text_delta", "text": text}


def _artifact(deltas, kind):
    call = {"type": "tool_use", "id": "toolu_bench", "name": "create_artifact", "input": {}}
    head = {"id": "long", "kind": kind, "title": "A long one", "language": "python", "content": ""}
    pieces = [json.dumps(head)[:-2], *(json.dumps(text)[1:-1] for text in deltas), '"}']
    return call, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]


def _search(number):
    """A call, its results, and a sentence that cites one: each a block and its deltas."""
    rng, call_id = random.Random(number), f"srvtoolu_{number}"

    def sealed(size):
        return SEALED + base64.b64encode(rng.randbytes(size)).decode()

    pages = [
        {"title": words(rng, 7), "url": f"https://site{n}.example/{number}/{words(rng, 1)}"}
        for n in range(RESULTS_PER_SEARCH)
    ]
    call = {"type": "server_tool_use", "id": call_id, "name": "web_search", "input": {}}
    query = json.dumps({"query": words(rng, 5)})
    yield call, [{"type": "input_json_delta", "partial_json": query}]
    results = [
        {"type": "web_search_result", "encrypted_content": sealed(SEALED_BYTES), **page}
        for page in pages
    ]
    yield {"type": "web_search_tool_result", "tool_use_id": call_id, "content": results}, []
    source = {"cited_text": words(rng, 25), "encrypted_index": sealed(120), **pages[0]}
    citation = {"type": "web_search_result_location", **source}
    changes = [{"type": "citations_delta", "citation": citation}]
    changes += [_text(f"{words(rng, 4)} ") for _ in range(6)]
    yield {"type": "text", "text": "", "citations": []}, changes

"""What a gateway adds to another client's calls."""

import asyncio
import json
import random
import time
from io import BytesIO
from statistics import median

import aiohttp

from bench import processes, texts
from bench.report import Figure
from bench.upstream.script import MODEL, Script

SIZES = {"50 kB": 50_000, "2 MB": 2_000_000}
RESULT_LINES = 60
STREAMS, DELTAS = 20, 500
REST = 0.1  # Seconds between calls, so that one's bookkeeping does not delay the next.


def agent_request(size, script):
    """A coding agent's history of about that many bytes: thinking, calls, and code that it read."""
    rng, lines = random.Random(size), texts.deltas("code", RESULT_LINES)
    messages = [{"role": "user", "content": "Find the fault."}]
    for number in range(size // (len(json.dumps("".join(lines))) + 1000)):
        thought = {"type": "thinking", "thinking": "", "signature": rng.randbytes(350).hex()}
        call = {"type": "tool_use", "id": f"toolu_{number}", "name": "read"}
        call["input"] = {"path": texts.words(rng, 3)}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "".join(lines)}
        messages.append({"role": "assistant", "content": [thought, call]})
        messages.append({"role": "user", "content": [result]})
    messages.append({"role": "user", "content": script.prompt})
    tools = [{"name": "read", "input_schema": {"type": "object"}}]
    body = {"model": MODEL, "max_tokens": 32_000, "stream": True, "tools": tools}
    return json.dumps(body | {"messages": messages}).encode()


async def call(http, url, key, body):
    """Read a whole reply, and return the milliseconds until its first token."""
    headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    headers["content-type"] = "application/json"
    began, first, reply = time.monotonic(), None, bytearray()
    async with http.post(f"{url}/v1/messages", data=BytesIO(body), headers=headers) as response:
        async for data in response.content.iter_any():
            reply += data
            if first is None and b"text_delta" in reply:
                first = time.monotonic()
    if texts.END.encode() not in reply:
        raise ConnectionError(bytes(reply[-500:]))
    return (first - began) * 1e3


def added_wait(bench, gateway):
    async def measure(body):
        direct, through = [], []
        async with aiohttp.ClientSession() as http:
            for _ in range(3 + bench.repeats(31)):
                for waits, url in ((direct, bench.upstream.url), (through, gateway.url)):
                    waits.append(await call(http, url, gateway.key, body))
                    await asyncio.sleep(REST)
        return median(through[3:]) - median(direct[3:])

    for name, size in SIZES.items():
        wait = asyncio.run(measure(agent_request(size, Script(deltas=5))))
        yield Figure(f"Added before the first token, {name} request", wait, "ms", share=2)


def cpu(bench, gateway):
    streams, deltas = bench.size(STREAMS), 100 if bench.is_quick else DELTAS

    async def one(http, number, body):
        await asyncio.sleep(number * 0.053)  # So that the streams' deltas do not arrive together.
        await call(http, gateway.url, gateway.key, body)

    async def measure(script):
        body, before = agent_request(0, script), processes.cpu_seconds(gateway.server.pid)
        async with aiohttp.ClientSession() as http:
            await asyncio.gather(*(one(http, number, body) for number in range(streams)))
        return processes.cpu_seconds(gateway.server.pid) - before

    asyncio.run(measure(Script(deltas=5)))
    spent = median(asyncio.run(measure(Script(deltas=deltas))) for _ in range(bench.repeats(3)))
    cost = spent * 1e6 / (streams * deltas)
    yield Figure(f"CPU per 1,000 deltas, {streams} streams", cost, "ms", share=2)

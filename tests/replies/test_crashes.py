"""A real server, killed in the middle of replies."""

import asyncio
import random
import re
import time
from uuid import uuid4

import aiohttp
import pytest

from chat.models import Message
from chat.simulator import Script

WORDS = " ".join(f"w{number}x" for number in range(2000))
# A checkpoint is taken every second; the rest is room for a busy machine.
MOST_SECONDS_LOST = 2.5


def stored_messages(chat):
    messages = Message.objects.filter(conversation=chat).order_by("position")
    return list(messages.values("role", "state", "blocks", "notices"))


async def converse(server, account, chat, text, *, seconds=None, end=None, from_send=False):
    """Watch a reply to its end, or for some seconds of its text. Returns the age of each word."""
    headers = {"Cookie": account.cookie, "Origin": server.url}
    seen = {}
    async with (
        aiohttp.ClientSession() as http,
        http.ws_connect(f"{server.url}/ws/", headers=headers) as socket,
    ):
        if chat:
            await socket.send_json({"type": "watch", "conversation": chat})
        await socket.send_json(
            {"type": "send", "id": 1, "conversation": chat, "send_id": str(uuid4()), "text": text}
        )
        while (frame := await socket.receive_json()).get("id") != 1:
            pass
        chat = frame["conversation"]
        try:
            async with asyncio.timeout(seconds if from_send else 60) as timeout:
                async for message in socket:
                    for number in re.findall(r"w(\d+)x", str(message.json().get("ops"))):
                        if not (seen or from_send):
                            timeout.reschedule(asyncio.get_running_loop().time() + seconds)
                        seen.setdefault(int(number), time.monotonic())
                    if not seconds and "The end." in str(message.json().get("html")):
                        break
        except TimeoutError:
            ended_at = time.monotonic()
            end()
            seen = {number: ended_at - moment for number, moment in seen.items()}
    return chat, seen


def words_stored(reply):
    text = "".join(block.get("text", "") for block in reply["blocks"])
    assert WORDS.startswith(text)
    return len(text.split())


@pytest.mark.timeout(900)  # It starts forty processes.
@pytest.mark.services
def test_twenty_kills_lose_at_most_the_last_moments_and_never_jam(start_server, simulator):
    server, moments, chat = start_server(), random.Random(20), None
    account = server.create_user()
    for kill in range(20):
        simulator.reset()
        simulator.script(Script(thinking=["Let me count " * 5], text=WORDS, pace=0.01))
        # Some fall before the first word, most in the first seconds of text, a few well into it.
        seconds = moments.uniform(3, 4) if kill % 7 == 6 else moments.uniform(0.001, 1.3)
        moment = {"seconds": seconds, "from_send": kill % 3 == 1}
        chat, ages = asyncio.run(
            converse(server, account, chat, f"Count {kill}", end=server.kill, **moment)
        )
        assert not [request.error for request in simulator.requests if request.error]
        server.start()
        *_, prompt, reply = stored = server.call(stored_messages, chat)
        assert len(stored) == 2 * (kill + 1)
        assert prompt["blocks"][0]["text"] == f"Count {kill}"
        assert reply["state"] == "interrupted"
        assert {"kind": "last_moment_missing"} in reply["notices"]
        assert ages.get(words_stored(reply), 0) < MOST_SECONDS_LOST
    assert any(words_stored(message) for message in stored[1::2])
    simulator.reset()
    simulator.script(Script(text="The end."))
    asyncio.run(converse(server, account, chat, "And now?"))
    assert server.call(stored_messages, chat)[-1]["state"] == "done"
    assert not [request.error for request in simulator.requests if request.error]


def test_sigterm_keeps_every_word_that_was_shown(start_server, simulator):
    server = start_server()
    simulator.script(Script(text=WORDS, pace=0.01))
    chat, ages = asyncio.run(
        converse(server, server.create_user(), None, "Count", seconds=1, end=server.stop)
    )
    reply = server.call(stored_messages, chat)[-1]
    assert (reply["state"], server.process.returncode) == ("interrupted", 0)
    assert words_stored(reply) > max(ages)

import asyncio
from contextlib import AsyncExitStack

import pytest

from chat.events.hub import MISSED, Event, Hub
from chat.events.relay import RedisRelay
from tests.support.services import Redis

pytestmark = pytest.mark.services


@pytest.fixture
def redis():
    with Redis() as redis:
        yield redis


@pytest.fixture
async def join(redis):
    async with AsyncExitStack() as stack:

        async def join(site="one"):
            hub = Hub()
            hub.relay = RedisRelay(hub, redis.url, site)
            await hub.relay.start()
            stack.push_async_callback(hub.relay.stop)
            return hub

        yield join


def listen(hub, topic):
    heard = asyncio.Queue()
    hub.subscribe(topic, heard.put_nowait)
    return heard


async def take(heard, count=1):
    async with asyncio.timeout(60):
        return [await heard.get() for _ in range(count)]


async def settle(hub, witness):
    """Returns once Redis has seen all that `hub` has said so far."""
    heard = listen(witness, "settled")
    while heard.empty():
        hub.publish("settled", Event("ping"))
        await asyncio.sleep(0.01)
    witness.unsubscribe("settled", heard.put_nowait)


async def test_events_arrive_once_in_order_unchanged_and_only_on_their_site(join):
    here, there, other_site = await join(), await join(), await join("other")
    own, heard, overheard = (listen(hub, "topic") for hub in (here, there, other_site))
    await settle(there, here)
    events = [Event("frame", f" {n} \0\n漢\ud800") for n in range(5000)] + [Event("changed")]

    for event in events:
        here.publish("topic", event)

    assert await take(heard, len(events)) == events
    await settle(there, here)
    assert (own.qsize(), heard.qsize(), overheard.qsize()) == (len(events), 0, 0)


async def test_a_request_made_just_after_subscribing_is_always_answered(join):
    page, runner = await join(), await join()
    runner.subscribe("runner", lambda request: runner.publish(request.data, Event("frame")))
    await settle(runner, page)

    for n in range(200):
        heard = listen(page, f"conversation.{n}")
        page.publish("runner", Event("snapshot", f"conversation.{n}"))
        assert await take(heard) == [Event("frame")]


async def test_after_an_outage_every_listener_is_told_and_events_flow_again(join, redis):
    here, there = await join(), await join()
    before = listen(there, "before")
    redis.stop()
    await asyncio.sleep(0.1)
    during = listen(there, "during")

    redis.start()

    assert await take(before) + await take(during) == [MISSED, MISSED]
    await settle(here, there)
    here.publish("during", Event("changed"))
    while (heard := await take(during)) == [MISSED]:
        pass
    assert heard == [Event("changed")]

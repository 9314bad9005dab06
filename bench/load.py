"""Many people streaming at once. The client only scans frames, as it shares the server's cores."""

import asyncio
import contextlib
import itertools
import socket
import struct
import time
from dataclasses import dataclass, field

import aiohttp
import uvloop

from bench.texts import END
from bench.timing import percentile
from bench.upstream.script import STAMP, Script

GRACE = 20  # Seconds by which a paced reply may be late before it counts as unfinished.
PATIENCE = 300  # For an unpaced one.
BYSTANDERS = 5
BYTES_RECEIVED = struct.Struct("128xQ")  # Within Linux's `tcp_info`.


class Tab:
    """The socket of one signed-in page. Each product adds its protocol."""

    def __init__(self, ws):
        self.ws = ws
        self.payload_bytes = 0

    @staticmethod
    async def open_socket(http, url, *, compress=True, **options):
        return await http.ws_connect(url, compress=15 * compress, max_msg_size=0, **options)

    async def ask(self, prompt):
        """Send the first message of a new chat."""
        raise NotImplementedError

    def is_last(self, frame):
        """Whether this frame says that the reply has ended."""
        raise NotImplementedError

    async def receive(self):
        message = await self.ws.receive()
        if message.type is not aiohttp.WSMsgType.TEXT:
            raise ConnectionError("The server closed the socket.")
        self.payload_bytes += len(message.data)
        return message.data

    def stop_reading(self):
        # aiohttp would otherwise go on reading into a queue of its own.
        self.ws._response.connection.transport.pause_reading()

    def wire_bytes(self):
        connection = self.ws.get_extra_info("socket")
        info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, BYTES_RECEIVED.size)
        return BYTES_RECEIVED.unpack(info)[0]


@dataclass
class Reply:
    first_token_ms: float | None = None
    delays_ms: dict[str, float] = field(default_factory=dict)  # By stamp, when first seen.
    is_whole: bool = False
    seconds: float = 0
    payload_bytes: int = 0
    wire_bytes: int = 0
    last_frame: str = ""  # Of a reply that is not whole.


async def follow(tab, script, before="", **fields):
    """Ask once, with `before` at the start of the prompt, and read to the end."""
    reply = Reply()

    async def read():
        while True:
            frame = await tab.receive()
            now = time.monotonic()
            for stamp in STAMP.findall(frame):
                reply.first_token_ms = reply.first_token_ms or (now - began) * 1e3
                reply.delays_ms.setdefault(stamp, now * 1e3 - int(stamp) / 1e3)
            if tab.is_last(frame):
                reply.is_whole, reply.seconds = END in frame, now - began
                reply.last_frame = "" if reply.is_whole else frame
                return

    payload, wire, began = tab.payload_bytes, tab.wire_bytes(), time.monotonic()
    async with asyncio.timeout(script.seconds + GRACE if script.rate else PATIENCE):
        await asyncio.gather(tab.ask(before + script.prompt, **fields), read())
    reply.payload_bytes, reply.wire_bytes = tab.payload_bytes - payload, tab.wire_bytes() - wire
    return reply


async def follow_whole(tab, script, **fields):
    reply = await follow(tab, script, **fields)
    if not reply.is_whole:
        raise RuntimeError(f"A reply did not arrive whole: {reply.last_frame[-3000:]}")
    return reply


def with_tabs(products, accounts, work, **options):
    """Open a tab for each account, on the products in turn, and await `work(tabs)`."""

    async def main():
        connector, jar = aiohttp.TCPConnector(limit=0), aiohttp.DummyCookieJar()
        async with aiohttp.ClientSession(connector=connector, cookie_jar=jar) as http:
            places = zip(itertools.cycle(products), accounts)
            tabs = [await product.connect(http, account, **options) for product, account in places]
            return await work(tabs)

    return uvloop.run(main())


@dataclass
class Load:
    streams: int
    whole: list[Reply]  # Those that ended, with every stamp that was sent.
    cpu_seconds: float = 0

    @property
    def all_finished(self):
        return len(self.whole) == self.streams

    def delay_ms(self, share):
        return percentile([ms for reply in self.whole for ms in reply.delays_ms.values()], share)

    def checked(self):
        if not self.all_finished:
            raise RuntimeError(f"Only {len(self.whole)} of {self.streams} replies arrived whole.")
        return self


def run(products, streams, script, ramp=0):
    """A new chat for each of `streams` accounts, started evenly over `ramp` seconds."""
    stamps = script.stamp_count()

    async def start_later(tab, number):
        await asyncio.sleep(ramp * number / streams)
        with contextlib.suppress(TimeoutError, ConnectionError, aiohttp.ClientError):
            return await follow(tab, script)

    async def work(tabs):
        await asyncio.sleep(0.3)
        cpu = sum(product.cpu_seconds() for product in products)
        replies = await asyncio.gather(*map(start_later, tabs, itertools.count()))
        await asyncio.sleep(1)  # What follows a reply, such as its title, is part of its cost.
        cpu = sum(product.cpu_seconds() for product in products) - cpu
        whole = [r for r in replies if r and r.is_whole and len(r.delays_ms) == stamps]
        return Load(streams, whole, cpu)

    return with_tabs(products, products[0].crowd(streams), work)


def beside_others(product, action, shortest=70, step=13):
    """Call `action` while other people stream. Returns its result, and their `Load`."""

    async def work(tabs):
        replies, is_over = [], asyncio.Event()

        async def chat(tab, deltas):
            while not is_over.is_set():
                replies.append(await follow_whole(tab, Script(deltas)))

        # Lengths differ, so that somebody is always in the middle of a reply.
        chatting = asyncio.gather(*map(chat, tabs, itertools.count(shortest, step)))
        await asyncio.sleep(0.5)
        try:
            result = await asyncio.to_thread(action)
        finally:
            is_over.set()
            await chatting
        return result, Load(len(replies), replies)

    return with_tabs([product], product.crowd(BYSTANDERS), work)

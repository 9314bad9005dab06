"""Replies over sockets, without a browser."""

from statistics import median

from bench import load
from bench.context import say
from bench.products import Product
from bench.products.open_webui import OpenWebUI
from bench.report import Figure
from bench.texts import END
from bench.upstream.script import Script

RAMP = 10
TOLERABLE_DELAY_MS = 100
FRAME_MS = 16.7
FLOOR_STREAMS = 400

_most_held = {}


def standard_reply(bench):
    return Script(deltas=100) if bench.is_quick else Script()


def standard_load(bench, products, streams):
    ramp = 0 if streams == 1 else 1 if bench.is_quick else RAMP
    run = load.run(products, streams, standard_reply(bench), ramp)
    if not run.all_finished:  # Abandoned replies would spoil whatever is measured next.
        for product in products:
            product.restart()
    return run


def first_token(bench, product):
    runs = [load.run([product], 1, Script(deltas=10)).checked() for _ in range(bench.repeats(9))]
    wait = median(run.whole[0].first_token_ms for run in runs)
    yield Figure("Send to first token, new chat", wait, "ms", share=6)


def relay(bench, product):
    run = standard_load(bench, [product], 1).checked()
    yield Figure("p95 relay delay, one stream", run.delay_ms(0.95), "ms", most=FRAME_MS)
    yield Figure("Socket bytes per reply", run.whole[0].wire_bytes / 1e3, "kB")
    yield Figure("Socket bytes per reply, uncompressed", run.whole[0].payload_bytes / 1e3, "kB")


def cpu(bench, product):
    count = bench.size(50)
    runs = [standard_load(bench, [product], count) for _ in range(bench.repeats(3))]
    where, finished = f"{count} streams", min(len(run.whole) for run in runs)
    yield Figure(f"Replies that finished, {where}", finished, "", least=count)
    cost = median(run.cpu_seconds for run in runs) * 1e6 / (count * standard_reply(bench).deltas)
    yield Figure(f"Server CPU per 1,000 deltas, {where}", cost, "ms", share=2)
    delay = median(run.delay_ms(0.95) for run in runs)
    yield Figure(f"p95 relay delay, {where}", delay, "ms", most=50)


def few_streams(bench, product):
    run = standard_load(bench, [product], 10).checked()
    yield Figure("p95 relay delay, 10 streams", run.delay_ms(0.95), "ms", most=20)


def streams(bench, product):
    most = _most_held[product.name] = most_streams(bench, [product])
    yield Figure("Streams in one process, all finishing, p95 under 100 ms", most, "", times=6)


def at_peers_limit(bench, product):
    """The peer's most streams are those that `streams` found, or else its usual hundred."""
    count, script = _most_held.get(OpenWebUI.name) or bench.size(100), standard_reply(bench)
    run = standard_load(bench, [product], count)
    cost = run.cpu_seconds * 1e6 / (count * script.deltas)
    yield Figure("Server CPU per 1,000 deltas, at the peer’s most streams", cost, "ms", share=4)
    if product.name != OpenWebUI.name:
        run = standard_load(bench, [product], 4 * count).checked()
        late = max(reply.seconds for reply in run.whole) - script.seconds
        yield Figure("Longest wait to show as ended, at four times as many", late, "s", most=1)


def most_streams(bench, products):
    """Step up to the first count that fails, then halve the last step."""

    def holds(count):
        run = standard_load(bench, products, count)
        delay = run.delay_ms(0.95) if run.whole else float("inf")
        say(f"  {count} streams: {len(run.whole)} finished, p95 delay {delay:.0f} ms")
        return run.all_finished and delay < TOLERABLE_DELAY_MS

    step, most = bench.size(products[0].stream_step), 0
    while not (bench.is_quick and most == 2 * step) and holds(most + step):
        most += step
    finest = step // 4
    while (step := step // 2) >= (finest if most else 1) and not bench.is_quick:
        most += step * holds(most + step)
    return most


class DirectTab(load.Tab):
    """Reads the upstream's own stream."""

    def __init__(self, http, url):
        super().__init__(None)
        self._http, self._url, self._prompt, self._response = http, url, None, None

    async def ask(self, prompt):
        self._prompt = prompt

    async def receive(self):
        if not self._response:
            self._response = await self._http.post(f"{self._url}/v1/messages", data=self._prompt)
        return (await self._response.content.readuntil(b"\n\n")).decode()

    def is_last(self, frame):
        return END in frame

    def wire_bytes(self):
        return 0


class NoProduct(Product):
    def create_account(self, name):
        return name

    async def connect(self, http, account):
        return DirectTab(http, self.url)


def floor(bench):
    """The same load with no product in between: the part of each delay that is the benchmark's."""
    direct = NoProduct(bench.upstream)
    direct.warm_up()
    alone = load.run([direct], 1, Script(deltas=100)).checked()
    yield Figure("Floor: first token", alone.whole[0].first_token_ms, "ms")
    yield Figure("Floor: p95 delay, one stream", alone.delay_ms(0.95), "ms")
    run = standard_load(bench, [direct], bench.size(FLOOR_STREAMS)).checked()
    yield Figure(f"Floor: p95 delay, {run.streams} streams", run.delay_ms(0.95), "ms")
    yield Figure(f"Floor: upstream's CPU, {run.streams} streams", run.cpu_seconds, "s")

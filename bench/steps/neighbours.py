"""What one person's excess costs everybody else."""

import asyncio

from bench import inputs, load
from bench.report import Figure
from bench.steps.library import upload
from bench.steps.streaming import TOLERABLE_DELAY_MS
from bench.timing import milliseconds
from bench.upstream.script import Script
from tests.support.clients import metric

STALLED_READERS = 20


def delays_of_others(job, others):
    yield Figure(f"{job}: others’ p95 delay", others.delay_ms(0.95), "ms", most=TOLERABLE_DELAY_MS)
    yield Figure(f"{job}: others’ worst delay", others.delay_ms(1), "ms")


def timed_beside_others(site, job, action):
    ms, others = load.beside_others(site, lambda: milliseconds(action))
    yield Figure(f"{job}: time", ms, "ms")
    yield from delays_of_others(job, others)


def huge_reply(bench, site, scale):
    usual, account = bench.size(4000), site.new_account()
    script = Script(deltas=usual * scale, rate=0, stamps=False)

    def ask():
        load.with_tabs([site], [account], lambda tabs: load.follow_whole(tabs[0], script))

    return timed_beside_others(site, f"A burst of {usual:,} deltas", ask)


def huge_upload(bench, site, scale):
    usual = bench.size(4000)
    photo = inputs.photo(usual * 1000 * scale, "PNG")
    with site.http(site.new_account()) as client:
        job = f"An upload of {usual / 1000:g} MB"
        yield from timed_beside_others(site, job, lambda: upload(client, "scan.png", photo))


def stalled_reader(bench, site, scale):
    """Tabs stop reading a conversation in which long replies go on, uncompressed."""
    usual, account = bench.size(3), site.new_account()
    script = Script(deltas=bench.size(4000), rate=0, stamps=False)

    async def work(tabs):
        writer, *readers = tabs
        await load.follow_whole(writer, script)
        conversation = site.newest_conversation()
        for reader in readers:
            await reader.watch(conversation)
            reader.stop_reading()
        before = peak = site.memory_mb()
        for _ in range(usual * scale):
            await load.follow_whole(writer, script, conversation=conversation)
            await asyncio.sleep(0.06)
            peak = max(peak, site.memory_mb())
        return peak - before, metric(site.server, administrator, "threadmend_dropped_sockets_total")

    administrator = site.server.create_user("administrator", administrator=True)
    grown, dropped = load.with_tabs([site], [account] * (STALLED_READERS + 1), work, compress=False)
    job = f"{STALLED_READERS} readers stop during {usual} long replies"
    yield Figure(f"{job}: memory for each", grown / STALLED_READERS, "MB")
    yield Figure(f"{job}: sockets dropped", dropped, "")

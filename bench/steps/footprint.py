"""Disk, start-up and memory."""

import asyncio
import time
from statistics import median

from bench import load
from bench.report import TENFOLD, Figure
from bench.upstream.script import Script

SETTLING = 3
TALKERS = 10


def installed_size(bench, product):
    files = (path for path in product.installation().rglob("*") if not path.is_symlink())
    size = sum(path.stat().st_size for path in files if path.is_file())
    yield Figure("Installed size", size / 1e6, "MB", share=8)


def start(bench, product):
    product.start_from_installation()
    account, seconds, idle = product.new_account(), [], []
    for _ in range(bench.repeats(3)):
        product.close()
        with product.http(account) as client:
            began = time.monotonic()
            product.start()
            client.get("/").raise_for_status()
            seconds.append(time.monotonic() - began)
        time.sleep(SETTLING)
        idle.append(product.memory_mb())
    yield Figure("Start to first page", median(seconds), "s", share=8)
    yield Figure("Memory when idle", median(idle), "MB", share=4)
    product.close()
    began = time.monotonic()
    product.start()
    load.with_tabs([product], [account], lambda tabs: load.follow_whole(tabs[0], Script(1, rate=0)))
    yield Figure("Start to first reply", time.monotonic() - began, "s")
    product.warm_up()
    time.sleep(SETTLING)
    yield Figure("Memory when idle, after a reply", product.memory_mb(), "MB", share=4)


def memory_over_time(bench):
    first, script = bench.size(1000), Script(deltas=20, rate=0, stamps=False)

    def memory_after(site, count):
        left = iter(range(count))

        async def talk(tab):
            for _ in left:
                # No quicker than the socket allows a page to ask.
                await asyncio.gather(load.follow_whole(tab, script), asyncio.sleep(0.06))

        load.with_tabs([site], site.crowd(TALKERS), lambda tabs: asyncio.gather(*map(talk, tabs)))
        time.sleep(1)
        return site.memory_mb()

    with bench.running() as site:
        early, began = memory_after(site, first), time.monotonic()
        yield Figure(f"Memory after {first:,} short replies", early, "MB")
        rest = first * (TENFOLD - 1)
        late = memory_after(site, rest)
        yield Figure(f"Memory after {first + rest:,}", late, "MB", most=round(early * 1.1))
        yield Figure(
            "Short replies, each a new chat", rest / (time.monotonic() - began), "a second"
        )

"""Replies that are hard to draw: streamed into a page, then opened again."""

from dataclasses import replace
from functools import partial

from bench.pages import browser
from bench.report import Figure
from bench.steps.browsing import LONG_TASK_MS, opening_ms
from bench.upstream.script import SEALED, Script

FAST = Script(rate=200, stamps=False)


def stream_and_reopen(bench, site, account, job, script, prepare=None):
    with browser(site, account) as open_page:
        with open_page(prepare=prepare) as page:
            drawing, path = page.draw(script), page.path
        yield Figure(f"{job}: server CPU", drawing.server_cpu_ms, "ms")
        yield Figure(f"{job}: browser main thread", drawing.main_thread_ms, "ms")
        yield Figure(f"{job}: longest task", drawing.longest_task_ms, "ms", most=LONG_TASK_MS)
        yield Figure(f"{job}: open again", opening_ms(bench, open_page, path), "ms")


def _of_kind(kind, label, deltas_each, bench, site, scale):
    usual = bench.size(200)
    script = replace(FAST, deltas=usual * scale, kind=kind)
    job = f"{usual // deltas_each} {label}"
    return stream_and_reopen(bench, site, site.new_account(), job, script)


code = partial(_of_kind, "code", "lines of code", 1)
table = partial(_of_kind, "table", "rows of a wide table", 4)
cjk = partial(_of_kind, "cjk", "phrases of CJK", 1)
maths = partial(_of_kind, "maths", "formulas", 2)


def web_search(bench, site, scale):
    usual, account, received = bench.size(20), site.new_account(), []

    def listen(tab):
        tab.on("websocket", lambda ws: ws.on("framereceived", lambda text: received.append(text)))

    script, job = replace(FAST, deltas=20, searches=usual * scale), f"{usual} web searches"
    yield from stream_and_reopen(bench, site, account, job, script, listen)
    with site.http(account) as client:
        page = client.get(f"/c/{site.newest_conversation()}/").raise_for_status().text
    if not all("site0.example" in text for text in ("".join(received), page)):
        raise RuntimeError("The results were not shown.")
    yield Figure(f"{job}: sent over the socket", sum(map(len, received)) / 1e3, "kB")
    leaks = sum(text.count(SEALED) for text in [*received, page])
    yield Figure(f"{job}: encrypted fields that reach the browser", leaks, "", most=0)

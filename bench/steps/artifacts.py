"""A long artifact: streamed into the panel, and opened after many edits."""

from dataclasses import replace
from statistics import median

from bench.pages import browser
from bench.report import Figure
from bench.steps.browsing import LONG_TASK_MS
from bench.steps.content import FAST
from bench.upstream.script import ARTIFACT

NOISE = 1.2  # Two timings of the same work differ by up to this much.
OPEN_VERSION = """async (index) => {
  const select = document.querySelector(".side-panel select");
  const began = performance.now();
  const shown = bench.until((text) => text.includes(`Draft ${index}.`));
  select.selectedIndex = index;
  select.dispatchEvent(new Event("change", { bubbles: true }));
  await shown;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - began;
}"""


def streaming(bench, site, scale):
    usual = bench.size(200)
    for kind in ("markdown", "code"):
        script = replace(FAST, deltas=usual * scale, kind=ARTIFACT + kind)
        with browser(site, site.new_account()) as open_page, open_page() as page:
            page.pause(1)
            drawing = page.draw(script)
            page.tab.locator(".side-panel [data-address]").wait_for()
            page.pause(1)
            longest = max(page.tab.evaluate("bench.longTasks"), default=0)
        job = f"{usual} lines of a {kind} artifact"
        yield Figure(f"{job}: server CPU", drawing.server_cpu_ms, "ms")
        yield Figure(f"{job}: browser main thread", drawing.main_thread_ms, "ms")
        yield Figure(f"{job}: longest task", longest, "ms", most=LONG_TASK_MS)


def versions(bench, site, scale):
    account, usual = site.new_account(), max(bench.size(10), 2)
    count = usual * scale
    path = f"/c/{site.seed('artifact_versions', account.id, bench.size(2000), count)}/"
    with browser(site, account) as open_page, open_page(path) as page:
        page.tab.locator(".artifact-card button").last.click()
        page.tab.locator(".side-panel select").wait_for()

        def opening_ms(index):
            page.pause(0.5)
            return page.tab.evaluate(OPEN_VERSION, index)

        pairs = [(opening_ms(0), opening_ms(count - 1)) for _ in range(bench.repeats(9))]
    first, last = map(median, zip(*pairs, strict=True))
    job = f"{usual} versions of an artifact"
    yield Figure(f"{job}: open the first", first, "ms")
    yield Figure(f"{job}: open the last", last, "ms", most=first * NOISE)

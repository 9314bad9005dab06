"""A product's pages in Chromium."""

import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import sync_playwright

from bench.texts import END
from bench.upstream.script import STAMP, Script
from tests.support.browser import NO_BROWSER, find_chromium

PROBE = Path(__file__).with_name("probe.js")
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
PATIENCE = 150
NEW_TAB_SECONDS = 1  # Chromium is busy starting processes for a while, whatever it is to show.
SHORT_REPLY = Script(deltas=10)
COUNT_ENDS = "end => document.body.textContent.split(end).length - 1"


@contextmanager
def browser(product, account):
    """A new browser with an empty cache, signed in. Yields a function that opens a `Page`."""
    with sync_playwright() as playwright:
        if not (path := find_chromium(playwright)):
            raise RuntimeError(NO_BROWSER)
        launched = playwright.chromium.launch(executable_path=path, args=[ONLY_LOOPBACK])
        with closing(launched):
            context = launched.new_context(viewport={"width": 1280, "height": 800})
            context.set_default_timeout(PATIENCE * 1e3)
            product.sign_in(context, account)
            yield lambda *args, **options: closing(Page(context, product, *args, **options))


@dataclass(frozen=True)
class Turn:
    """Times from the key press or click."""

    request_ms: float  # Until the upstream had read the request.
    first_token_ms: float
    delays_ms: list[float]  # Of each stamp, from the upstream to the document.


@dataclass(frozen=True)
class Drawing:
    main_thread_ms: float
    longest_task_ms: float  # 0 if none took over 50 ms: the browser reports no shorter ones.
    server_cpu_ms: float


class Page:
    """The new chat, or a conversation whose last message holds the end marker."""

    def __init__(self, context, product, path="/", prepare=None):
        self.product, self.tab = product, context.new_page()
        self.transfers = []
        self._devtools = context.new_cdp_session(self.tab)
        self._devtools.on(
            "Network.loadingFinished", lambda e: self.transfers.append(e["encodedDataLength"])
        )
        self._devtools.send("Network.enable")
        self._devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        opened = f"bench.opened(() => {product.is_usable}, '{'' if path == '/' else END}')"
        note = f"{opened}.then((ms) => (bench.openedAt = ms));"
        self.tab.add_init_script(PROBE.read_text() + note)
        if prepare:
            prepare(self.tab)
        self.pause(NEW_TAB_SECONDS)
        self.tab.goto(product.url + path, wait_until="commit")
        self.opened_ms = self._wait_for("window.bench?.openedAt")

    def close(self):
        self.tab.close()

    @property
    def path(self):
        return self.tab.evaluate("location.pathname")

    def pause(self, seconds):
        self.tab.wait_for_timeout(seconds * 1e3)

    def type(self, script):
        self.tab.click(self.product.composer)
        self.tab.keyboard.insert_text(script.prompt)
        self.pause(0.3)

    def enter(self):
        self.tab.keyboard.press("Enter")

    def ask(self, script=SHORT_REPLY):
        self.type(script)
        return self.time_reply(self.enter, script)

    def time_reply(self, act, script=SHORT_REPLY):
        self.tab.evaluate("pattern => bench.noteStamps(pattern)", STAMP.pattern)
        began = time.monotonic() * 1e6
        act()
        self.pause(script.seconds)
        fresh = f"Object.entries(bench.stamps).filter(([stamp]) => stamp > {began})"
        self._wait_for(f"{fresh}.length >= {script.stamp_count()}")
        self._wait_for(self.product.is_idle)
        self.pause(0.5)
        # The page's clock and ours are matched by the quickest of a few round trips.
        offset = min(-time.monotonic() * 1e3 + self.tab.evaluate("bench.now()") for _ in range(20))
        acted = self.tab.evaluate("bench.actedAt")
        times = sorted((int(sent) / 1e3 + offset, seen) for sent, seen in self.tab.evaluate(fresh))
        delays = [seen - sent for sent, seen in times]
        return Turn(times[0][0] - acted, times[0][1] - acted, delays)

    def draw(self, script):
        """What one reply costs, with nothing watching the page until it is due to end."""
        self.type(script)
        ends = self.tab.evaluate(COUNT_ENDS, END)
        self.tab.evaluate("bench.longTasks.length = 0")
        main_thread, cpu = self._main_thread_ms(), self.product.cpu_seconds()
        self.enter()
        self.pause(script.seconds)
        self._wait_for(f"({COUNT_ENDS})('{END}') > {ends} && {self.product.is_idle}", every=0.5)
        self.pause(0.5)
        return Drawing(
            self._main_thread_ms() - main_thread,
            max(self.tab.evaluate("bench.longTasks"), default=0),
            (self.product.cpu_seconds() - cpu) * 1e3,
        )

    def _main_thread_ms(self):
        metrics = self._devtools.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration") * 1e3

    def _wait_for(self, expression, every=0.2):
        """Playwright's own waiting needs `eval`, which a content security policy may forbid."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            self.pause(every)
            if value := self.tab.evaluate(expression):
                return value
        raise TimeoutError(
            f"{expression}, on a page that ends: {self.tab.inner_text('body')[-500:]}"
        )

"""Chromium for the tests and the benchmark, and tabs that remember what went wrong in them."""

import asyncio
import functools
import inspect
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright._impl._sync_base import EventContextManager, EventInfo, SyncBase
from playwright.sync_api import _generated, expect, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
NO_BROWSER = (
    "The browser tests need Chromium or Chrome. Put one on PATH (Debian: `apt install chromium`), "
    "or run `.venv/bin/playwright install chromium`."
)
PATIENCE_MS = 20_000


def find_chromium(playwright):
    installed = playwright.chromium.executable_path
    on_path = next(filter(None, map(shutil.which, NAMES)), None)
    return on_path or (installed if Path(installed).exists() else None)


_loops = []  # Playwright's, while it is open.


def _lending_the_loop(method):
    @functools.wraps(method)
    def call(*args, **kwargs):
        __tracebackhide__ = True
        before = asyncio._get_running_loop()
        asyncio._set_running_loop(_loops[-1] if _loops else before)
        try:
            return method(*args, **kwargs)
        finally:
            asyncio._set_running_loop(before)

    return call


# Playwright leaves its loop marked as running in this thread, and then Django's ORM and
# `asyncio.run` refuse to work. With this, the mark lasts only as long as each call.
for _class in [EventContextManager, EventInfo, SyncBase, *vars(_generated).values()]:
    if isinstance(_class, type) and issubclass(_class, EventContextManager | EventInfo | SyncBase):
        for _name, _member in list(vars(_class).items()):
            if inspect.isfunction(_member):
                setattr(_class, _name, _lending_the_loop(_member))
            elif isinstance(_member, property):
                setattr(_class, _name, _member.getter(_lending_the_loop(_member.fget)))


@contextmanager
def chromium():
    playwright = sync_playwright().start()
    _loops.append(playwright._loop)
    asyncio._set_running_loop(None)
    expect.set_options(timeout=PATIENCE_MS)
    try:
        if not (path := find_chromium(playwright)):
            raise RuntimeError(NO_BROWSER)
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()
    finally:
        asyncio._set_running_loop(_loops.pop())
        playwright.stop()
        asyncio._set_running_loop(None)


def open_page(browser, server, account=None, **context_options):
    """A blank tab with cookies of its own, in which `goto("/")` reaches `server`."""
    context = browser.new_context(**{"base_url": server.url} | context_options)
    context.set_default_timeout(PATIENCE_MS)
    if account:
        context.add_cookies([{"name": "sessionid", "value": account.session, "url": server.url}])
    page = context.new_page()
    page.user = account
    return page


class Problems:
    """Console errors, policy violations (which Chromium logs as such) and uncaught exceptions."""

    def __init__(self):
        self.seen = []
        self._expected = []

    def watch(self, context):
        context.on("console", self._note)
        context.on("weberror", lambda event: self.seen.append(f"Uncaught: {event.error}"))

    def expect(self, *patterns):
        """Let pass whatever matches one of these regular expressions."""
        self._expected += patterns

    @property
    def unexpected(self):
        return [text for text in self.seen if not any(re.search(p, text) for p in self._expected)]

    def _note(self, message):
        if message.type == "error":
            self.seen.append(f"{message.text} ({message.location.get('url')})")


def install_if_missing():
    with sync_playwright() as playwright:
        if find_chromium(playwright):
            return
    if subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"]).returncode:
        sys.exit(NO_BROWSER)


if __name__ == "__main__":
    install_if_missing()

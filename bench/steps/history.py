"""Conversations that are long, damaged or much branched."""

import json
import time
from statistics import median

from bench import load
from bench.pages import SHORT_REPLY, browser
from bench.report import Figure
from bench.steps.browsing import visit_long_chat

REPAIR_BUTTON = "button[data-do=offer][value=thinking]"


def long_history(bench, site, scale):
    usual = bench.size(1000)
    first, again, turns = visit_long_chat(bench, site, usual * scale)
    job = f"{usual:,} messages"
    yield Figure(f"{job}: open for the first time", first, "ms")
    yield Figure(f"{job}: open again", again, "ms")
    yield Figure(f"{job}: build and send the request", median(t.request_ms for t in turns), "ms")
    yield Figure(f"{job}: first token", median(t.first_token_ms for t in turns), "ms")


def recovery(bench, site, scale):
    usual, account, waits = bench.size(1000), site.new_account(), []
    with browser(site, account) as open_page:
        for _ in range(bench.repeats(3)):
            path = site.store_conversations(
                account, 1, usual * scale, answer_deltas=25, damaged=True
            )
            with open_page(path) as page:
                page.type(SHORT_REPLY)
                page.enter()
                button = page.tab.wait_for_selector(REPAIR_BUTTON)
                waits.append(page.time_reply(button.click).first_token_ms)
    yield Figure(f"{usual:,} messages: click on a repair to first token", median(waits), "ms")


def branches(bench, site, scale):
    usual, account = bench.size(100), site.new_account()
    conversation, versions = site.seed("branches", account.id, usual * scale)
    chosen = versions[: bench.repeats(5)]

    async def answered(tab, kind, message, answer):
        began = time.monotonic()
        await tab.request(kind, conversation=conversation, message=message)
        while (frame := json.loads(await tab.receive()))["type"] != answer:
            if frame["type"] == "refused":
                raise RuntimeError(frame["reason"])
        return (time.monotonic() - began) * 1e3

    async def edited(tab, message):
        where = {"kind": "edit", "conversation": conversation, "message": message}
        return (await load.follow_whole(tab, SHORT_REPLY, **where)).first_token_ms

    def in_new_tabs(action):
        """The median time. A new tab has no frames left over from the one before."""

        def once(message):
            async def work(tabs):
                await tabs[0].watch(conversation)
                return await action(tabs[0], message)

            return load.with_tabs([site], [account], work)

        return median(map(once, chosen))

    job = f"{usual:,} branches"
    yield Figure(
        f"{job}: switch", in_new_tabs(lambda t, m: answered(t, "switch", m, "thread")), "ms"
    )
    yield Figure(f"{job}: edit to first token", in_new_tabs(edited), "ms")
    yield Figure(f"{job}: fork", in_new_tabs(lambda t, m: answered(t, "fork", m + 1, "done")), "ms")

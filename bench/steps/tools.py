"""Tool loops, against the simulator, which checks thinking and keeps a prompt cache."""

import json
import sys
import time
import uuid
from contextlib import closing, contextmanager
from statistics import median

from bench.products.threadmend import Threadmend
from bench.report import Figure
from bench.upstream.script import MODEL
from chat.simulator import Script, Simulator
from tests.support.clients import Tab
from tests.support.server import ROOT
from tests.support.waiting import wait_until

COMMAND = {"command": sys.executable, "args": [str(ROOT / "tests/tools/mcp/command.py")]}
SHELL = ["mcp:shell"]


class Arrivals(list):
    """The simulator's requests, with when the newest reply's request had been read."""

    def append(self, record):
        if record.asks_for_message and not record.side:
            self.newest = time.monotonic()
            super().append(record)


def rounds(bench):
    with _site(bench) as (site, simulator, account):
        for messages in (2, bench.size(1000)):
            with _tab(site, account, messages) as tab:
                gaps = _gaps(tab, simulator, bench.size(20))
            job = "a short chat" if messages == 2 else f"{messages:,} messages"
            measure = f"Tool loop, {job}: from a round's end to the next request"
            yield Figure(measure, median(gaps), "ms", most=20 if messages == 2 else 60)


def cache(bench):
    count = bench.size(40)
    with _site(bench) as (site, simulator, account), _tab(site, account, 2) as tab:
        _forget_charges(site)
        simulator.requests.clear()
        stages = [(SHELL, 2), ([*SHELL, "mcp:second", "web_search"], 4), (SHELL, 4)]
        made = 0
        for tools, share in stages:
            tab.ask("choose", tools=tools)
            simulator.script(*(_round() for _ in range(count // share)), _last())
            _say(tab)
            made += count // share + 1
        if refused := [request.error for request in simulator.requests if request.error]:
            raise RuntimeError(refused)
        last = simulator.requests[-1].body["messages"]
        sent = sum(block["type"] == "thinking" for message in last for block in message["content"])
        read, total = site.server.call(_input_tokens)
    job = f"{count} rounds, tools switched twice"
    yield Figure(f"{job}: thinking blocks lost", made - 1 - sent, "", most=0)
    yield Figure(f"{job}: input tokens that are cache reads", 100 * read / total, "%", least=90)


@contextmanager
def _site(bench):
    """A site with two MCP servers, and someone who always allows the tool that is called."""
    simulator = Simulator(record=True)
    simulator.requests = Arrivals()
    with simulator.in_thread() as url, closing(Threadmend(bench.scratch(), url)) as site:
        servers = {"mcpServers": {"shell": COMMAND, "second": COMMAND}}
        (site.server.data_dir / "mcp.json").write_text(json.dumps(servers))
        site.start()
        account = site.new_account()
        with _tab(site, account, 2) as tab:
            simulator.script(first := _round(), _last())
            tab.send("Go on", model=MODEL)
            frame = tab.sees("Always allow", "thread")
            asked = {"message": frame["stamps"][-1][0], "call": first.blocks[0]["id"]}
            tab.ask("approve", answer="always", **asked)
            tab.sees("Done.", "thread")
        yield site, simulator, account


@contextmanager
def _tab(site, account, messages):
    with closing(Tab(site.server, account)) as tab:
        tab.watch(site.seed("conversations", account.id, 1, messages))
        tab.ask("choose", tools=SHELL, model=MODEL)
        yield tab


def _round(**options):
    call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "input": {}}
    blocks = [call | {"name": "shell__list_variables"}]
    return Script(thinking=["I need the tool again."], blocks=blocks, **options)


def _last():
    return Script(thinking=["That is all."], text="Done.")


def _say(tab):
    mark = uuid.uuid4().hex
    tab.send(f"Go on {mark}")
    prompt = next(pk for pk, html in tab.sees(mark, "thread")["html"].items() if mark in html)
    tab.until(
        lambda frame: (
            frame["type"] == "thread"
            and any(int(pk) > int(prompt) and "Done." in html for pk, html in frame["html"].items())
        )
    )


def _gaps(tab, simulator, count):
    """Each includes the MCP server's own answers, and the simulator's reading of the request."""
    simulator.script(*(_round(hold_after="before_stop") for _ in range(count)), _last())
    tab.send("Go on")
    gaps = []
    for _ in range(count):
        wait_until(lambda: simulator.holding)
        time.sleep(0.05)  # A real round's last event comes well after its first.
        seen, began = len(simulator.requests), time.monotonic()
        simulator.release()
        wait_until(lambda seen=seen: len(simulator.requests) > seen)
        gaps.append((simulator.requests.newest - began) * 1e3)
    tab.sees("Done.", "thread")
    return gaps


def _forget_charges(site):
    def forget():
        from chat.models import Charge

        Charge.objects.all().delete()

    site.server.call(forget)


def _input_tokens():
    from chat.models import Charge

    charges = list(Charge.objects.filter(purpose="reply"))
    read = sum(charge.cache_read for charge in charges)
    return read, read + sum(c.input + c.cache_write for c in charges)

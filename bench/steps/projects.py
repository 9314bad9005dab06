"""A project of 200 contracts, with 1.5 million tokens in all."""

import random
import time
from contextlib import closing

from bench import texts
from bench.products.threadmend import Threadmend
from bench.report import Figure
from bench.steps.neighbours import timed_beside_others
from bench.upstream.script import MODEL
from chat.simulator import KEY, Script, Simulator
from tests.support import clients

DOCUMENTS = 200
CHARACTERS = 30_000  # Of each, which the simulator counts as 7,500 tokens.
QUESTION = "How much notice ends the lease on the harbour warehouse?"
ANSWER = "The harbour warehouse is let on ninety days' notice."
HOLDER = "contracts/3.txt"


def _contract(number):
    rng, paragraphs = random.Random(number), []
    while sum(map(len, paragraphs)) < CHARACTERS:
        paragraphs.append(f"The lease ends on notice. {texts.words(rng, 80)}.\n\n")
    if f"contracts/{number}.txt" == HOLDER:
        paragraphs.insert(len(paragraphs) // 3, f"{ANSWER}\n\n")
    return "".join(paragraphs).encode()


def _fill(client, count):
    """Make a project, add the contracts as the page does, and wait until they are indexed."""
    page = client.post("/projects/", data={"name": "Contracts"}).headers["Location"]
    project = page.split("/")[2]
    for number in range(count):
        sent = {"data": {"path": f"contracts/{number}.txt"}, "files": {"file": _contract(number)}}
        client.post(f"/files/project/{project}/", **sent).raise_for_status()
    while 'data-waiting="0"' not in client.get(f"{page}files/").text:
        time.sleep(0.25)
    return project


def _calling(tool, **arguments):
    call = {"type": "tool_use", "id": f"toolu_{tool}", "name": tool, "input": arguments}
    return Script(thinking=["I will look in the files."], blocks=[call])


def indexing(bench, site, scale):
    usual = bench.size(DOCUMENTS)
    with site.http(site.new_account()) as client:
        job = f"Adding and indexing {usual} documents"
        yield from timed_beside_others(site, job, lambda: _fill(client, usual * scale))


def question(bench):
    """The simulator stands in for Claude: it searches once, reads once, and counts the tokens."""
    count, simulator = max(bench.size(DOCUMENTS), 20), Simulator(record=True)
    simulator.pace = 0.0
    with (
        simulator.in_thread(),
        closing(Threadmend(bench.scratch(), simulator.url, ANTHROPIC_API_KEY=KEY)) as site,
    ):
        site.start()
        account = site.new_account()
        with site.http(account) as client:
            project = _fill(client, count)
        simulator.script(
            _calling("search_files", query=QUESTION),
            _calling("read_file", file=HOLDER, passage=8),
            Script(text="Ninety days."),
        )
        with closing(clients.Tab(site.server, account)) as tab:
            tab.send(QUESTION, project=project, model=MODEL)
            ended = clients.ended_replies(site.server, tab.conversation)
        assert ended == [["done", "Ninety days."]], ended
        usage, results = site.seed("reply_in", tab.conversation)
    assert [ANSWER in result for result in results] == [True, True], "The answer was not found."
    sent = sum(usage[kind] for kind in ("input", "cache_read", "cache_write"))
    job = f"A question over {count} documents: tokens sent, in all three requests"
    yield Figure(job, sent, "tokens", most=30_000)

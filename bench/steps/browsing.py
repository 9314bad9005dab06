"""What a person waits for in the browser."""

from statistics import median

from bench.pages import browser
from bench.report import Figure
from bench.timing import percentile
from bench.upstream.script import Script

LONG_TASK_MS = 50


def first_page(bench, product):
    account, usable, transfers = product.new_account(), [], []
    for _ in range(bench.repeats(5)):
        with browser(product, account) as open_page, open_page() as page:
            page.pause(2)  # What loads after the page is usable still counts as its weight.
            usable.append(page.opened_ms)
            transfers.append(page.transfers)
    yield Figure("First page load", median(map(sum, transfers)) / 1e3, "kB", most=100)
    yield Figure("First page load, requests", median(map(len, transfers)), "")
    yield Figure("First page load, until usable", median(usable), "ms", share=5)


def reply_on_page(bench, product):
    """The socket's two measures again, from key press to document, as a check on them."""
    turns = []
    with browser(product, product.new_account()) as open_page:
        for _ in range(bench.repeats(3)):
            with open_page() as page:
                page.pause(1)
                turns.append(page.ask(Script(deltas=100)))
    wait = median(turn.first_token_ms for turn in turns)
    yield Figure("Enter to first token on the page, new chat", wait, "ms")
    delay = percentile([ms for turn in turns for ms in turn.delays_ms], 0.95)
    yield Figure("p95 delay to the page, one stream", delay, "ms", share=1)


def render(bench, product):
    script = Script(deltas=bench.size(4000), stamps=False)
    with browser(product, product.new_account()) as open_page, open_page() as page:
        page.pause(2)
        drawing = page.draw(script)
    measure = f"Browser main thread, {script.deltas:,}-delta reply"
    yield Figure(measure, drawing.main_thread_ms / 1e3, "s", share=10)
    yield Figure("Longest task in it", drawing.longest_task_ms, "ms", most=LONG_TASK_MS)


def long_chat(bench, product):
    messages = bench.size(1000)
    _, opened, turns = visit_long_chat(bench, product, messages)
    yield Figure(f"Open a {messages:,}-message conversation", opened, "ms", share=5)
    wait = median(turn.first_token_ms for turn in turns)
    yield Figure(f"Send to first token, {messages:,} messages in", wait, "ms", share=10)


def visit_long_chat(bench, product, messages):
    """The time to open it first, the time to open it again, and some `Turn`s in it."""
    account = product.new_account()
    path = product.store_conversations(account, 1, messages)
    with browser(product, account) as open_page:
        opening_ms(bench, open_page, "/", 1)  # Fills the cache, so only the conversation is new.
        first, again = opening_ms(bench, open_page, path, 1), opening_ms(bench, open_page, path)
        with open_page(path) as page:
            page.pause(2)
            return first, again, [page.ask() for _ in range(bench.repeats(3))]


def opening_ms(bench, open_page, path, repeats=5):
    def once():
        with open_page(path) as page:
            return page.opened_ms

    return median(once() for _ in range(bench.repeats(repeats)))

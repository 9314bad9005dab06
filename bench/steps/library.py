"""Many conversations, and many files."""

from datetime import date, timedelta
from functools import partial
from importlib import import_module
from urllib.parse import urlencode

from bench import inputs, load, texts
from bench.pages import SHORT_REPLY, browser
from bench.report import Figure
from bench.steps import services
from bench.steps.browsing import opening_ms
from bench.timing import median_ms
from tests.support.services import Postgres, create_database

MESSAGES_PER_CHAT = 10


def fetch_ms(bench, client, path, expected=""):
    def fetch():
        if expected not in client.get(path).raise_for_status().text:
            raise RuntimeError(f"{path} does not show {expected!r}.")

    return median_ms(fetch, bench.repeats(5))


def search_times(bench, product, messages):
    account, count = product.new_account(), messages // MESSAGES_PER_CHAT
    product.store_conversations(account, count, MESSAGES_PER_CHAT)
    queries = {
        "a rare word": (texts.rare_word(count // 2), texts.title(count // 2)),
        "a common word": ("database", "Chat "),
        "an absent word": ("absentword", ""),
    }
    with product.http(account) as client:
        for kind, (word, expected) in queries.items():
            yield kind, fetch_ms(bench, client, product.search_path(word), expected)


def search(bench, product):
    messages = bench.size(20_000)
    for kind, ms in search_times(bench, product, messages):
        share = 10 if kind == "a rare word" else None
        yield Figure(f"Search {messages:,} messages for {kind}", ms, "ms", share=share)


def big_search(bench, site, scale):
    usual = bench.size(20_000)
    yield from archive_searches(bench, site, usual * scale, f"{usual:,} messages")


def big_search_on_postgresql(bench):
    messages = bench.size(200_000)
    services.require("postgres")
    with Postgres() as postgres, bench.running(DATABASE_URL=create_database(postgres.url)) as site:
        yield from archive_searches(bench, site, messages, f"{messages:,} messages on PostgreSQL")


def archive_searches(bench, site, messages, job):
    """Each kind of query by itself, and its slowest time under any filter."""
    account, today = site.new_account(), date.today()
    owner_id = account.id
    large, small = site.server.call(
        lambda: import_module("bench.archive").store(owner_id, messages)
    )
    days = messages // MESSAGES_PER_CHAT // 24  # It holds one chat for each hour.

    def period(start, length):
        since = today - timedelta(days=int(days * start))
        return {"since": since, "until": since + timedelta(days=length)}

    dates = [period(0.03, 30), period(0.5, 7), period(0.9, days // 2)]
    projects = [{"project": small}, {"project": large}]
    question = "What did the {} {} say about the {} cache?".format(*texts.INVENTED[200:9000:3000])
    queries = {
        "a rare word": texts.rare_word(1),
        "a common word": "database",
        "half a word": "ser",
        "a question": question,
        "five common words": "request server client stream message",
        "30 words": " ".join(texts.WORDS[20:620:20]),
    }
    with site.http(account) as client:

        def search_ms(text, filters, expected=""):
            path = f"/search/?{urlencode({'only': 'results', 'q': text} | filters)}"
            return fetch_ms(bench, client, path, expected)

        for kind, text in queries.items():
            yield Figure(f"{job}: search for {kind}", search_ms(text, {}, "<mark>"), "ms", most=50)
            for name, choices in {"dates": dates, "project": projects}.items():
                slowest = max(search_ms(text, filters) for filters in choices)
                yield Figure(f"{job}: search for {kind}, by {name}", slowest, "ms", most=50)


def sidebar(bench, site, scale):
    usual, account = bench.size(1000), site.new_account()
    count, job = usual * scale, f"{usual:,} conversations"
    site.store_conversations(account, count, 2, answer_deltas=10)
    with site.http(account) as client:
        newest = fetch_ms(bench, client, "/conversations/", texts.title(count - 1))
        yield Figure(f"{job}: the sidebar", newest, "ms")
        everything = fetch_ms(bench, client, f"/conversations/?count={count}", texts.title(0))
        yield Figure(f"{job}: the sidebar, scrolled to its end", everything, "ms")
    with browser(site, account) as open_page:
        yield Figure(f"{job}: the first page", opening_ms(bench, open_page, "/"), "ms")


def upload(client, name, content):
    response = client.post("/files/", files={"file": (name, content)})
    if response.is_error:
        raise RuntimeError(f"{name}: {response.text[:500]}")
    return response.json()["id"]


def attachments(bench, site, scale):
    usual, account, ids = bench.size(5), site.new_account(), []
    files, job = inputs.attachments(usual * scale), f"{usual} attachments"
    with site.http(account) as client:
        sent = partial(ids.extend, (upload(client, *file) for file in files))
        yield Figure(f"{job}: upload", median_ms(sent, 1), "ms")
        reply = load.with_tabs(
            [site], [account], lambda tabs: load.follow_whole(tabs[0], SHORT_REPLY, files=ids)
        )
    yield Figure(f"{job}: first token", reply.first_token_ms, "ms")
    with browser(site, account) as open_page:
        opening_ms(bench, open_page, "/", 1)
        path = f"/c/{site.newest_conversation()}/"
        yield Figure(f"{job}: open", opening_ms(bench, open_page, path), "ms")

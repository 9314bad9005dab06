"""Many conversations, and many files."""

from functools import partial

from bench import inputs, load, texts
from bench.pages import SHORT_REPLY, browser
from bench.report import Figure
from bench.steps.browsing import opening_ms
from bench.timing import median_ms

MESSAGES_PER_CHAT = 10


def fetch_ms(bench, client, path, expected=""):
    def fetch():
        if expected not in client.get(path).raise_for_status().text:
            raise RuntimeError(f"{path} does not show {expected!r}.")

    return median_ms(fetch, bench.repeats(5))


def search_times(bench, product, messages, more_queries=(), **options):
    account, count = product.new_account(), messages // MESSAGES_PER_CHAT
    product.store_conversations(account, count, MESSAGES_PER_CHAT, **options)
    queries = {
        "a rare word": (texts.rare_word(count // 2), texts.title(count // 2)),
        "a common word": ("database", "Chat "),
        "an absent word": ("absentword", ""),
    } | dict(more_queries)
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
    question = "What did the {} {} say about the {} cache?".format(*texts.INVENTED[200:9000:3000])
    more = {"a question": (question, "Chat ")}
    for kind, ms in search_times(bench, site, usual * scale, more, answer_deltas=25):
        yield Figure(f"{usual:,} messages: search for {kind}", ms, "ms", most=50)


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

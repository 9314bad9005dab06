"""Approvals, sign-ins and backups do not depend on the process that began them."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import pytest

from tests.support.clients import Tab, get
from tests.support.services import Postgres, Redis, create_database
from tests.tools.mcp.test_calls import png

pytestmark = pytest.mark.services


def with_file(server, wiki):
    (server.data_dir / "mcp.json").write_text(
        json.dumps({"mcpServers": {"wiki": {"url": wiki.url}}})
    )
    return server


def card(tab, words):
    frame = tab.sees(words, "thread")
    (call,) = re.findall(r'data-call="(\w+)"', "".join(frame["html"].values()))
    return {"message": frame["stamps"][-1][0], "call": call, "answer": "once"}


def sign_in(account, first, second, address):
    there = get(first, address, account).headers["Location"]
    back = httpx.URL(httpx.get(there, trust_env=False).headers["Location"])
    assert get(second, back.raw_path.decode(), account).is_redirect


def test_each_step_may_reach_another_process(make_server, simulator, start_wiki):
    wiki = start_wiki(oauth=True)
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        env = {"DATABASE_URL": create_database(postgres.url), "REDIS_URL": redis.url}
        one, two = (stack.enter_context(with_file(make_server(**env), wiki)) for _ in range(2))
        account = one.create_user()
        tabs = [stack.enter_context(closing(Tab(server, account))) for server in (one, two)]
        sign_in(account, one, two, "/mcp/1/sign-in/")
        tabs[0].send("Call edit", tools=["mcp:wiki"])
        tabs[1].watch(tabs[0].conversation)
        asked = card(tabs[1], "Allow once")
        wiki.provider.access.clear()
        wiki.provider.refresh.clear()

        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda tab: tab.ask("approve", **asked), tabs))
        tabs[0].sees("Reconnect", "thread")
        sign_in(account, two, one, f"/mcp/1/sign-in/?conversation={tabs[0].conversation}")
        tabs[1].sees("Ran edit for ada.", "thread")
        assert len(wiki.ran) == 1


def test_a_backup_keeps_rounds_files_sign_ins_and_a_waiting_approval(
    make_server, simulator, start_wiki, tmp_path
):
    wiki = start_wiki(oauth=True)
    wiki.answers["search"] = {"content": [png((9, 9))]}
    with with_file(make_server(), wiki) as old:
        account = old.create_user()
        sign_in(account, old, old, "/mcp/1/sign-in/")
        with closing(Tab(old, account)) as tab:
            tab.send("Call search, then edit", tools=["mcp:wiki"])
            tab.ask("approve", **card(tab, "Allow once"))
            asked = card(tab, "<figure>")
        old.manage("backup", tmp_path / "backup.zip")

    new = with_file(make_server(), wiki)
    new.manage("restore", tmp_path / "backup.zip")
    with new, closing(Tab(new, account := new.sign_in(account.username))) as again:
        again.watch(tab.conversation)
        again.ask("approve", **asked)
        (image,) = re.findall(r'<img src=\\"([^\\]+)', json.dumps(again.sees("Ran edit", "thread")))
        assert get(new, image, account).status_code == 200
    assert [name for name, _ in wiki.ran] == ["search", "edit"]
    assert {request.error for request in simulator.requests} == {""}

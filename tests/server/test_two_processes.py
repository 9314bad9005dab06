"""One site on real PostgreSQL and Redis, served by two processes that share nothing else."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx
import pytest
from django.db.models.functions import Now
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed

from chat.actions.tokens import allow_repair, revoke
from chat.models import Checkpoint, ClientRepair, Message, Token
from chat.simulator import Script
from tests.api.helpers import stuck, token_on
from tests.support.clients import ended_replies, get, http
from tests.support.services import Postgres, Redis, create_database
from tests.support.waiting import wait_until

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def site(make_server):
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        env = {"DATABASE_URL": create_database(postgres.url), "REDIS_URL": redis.url}
        # The first uses the system's libpq, as a default installation does.
        one, two = make_server(**env, PSYCOPG_IMPL="python"), make_server(**env)
        with ThreadPoolExecutor() as threads:  # Both find the database empty, and one migrates it.
            list(threads.map(stack.enter_context, [one, two]))
        yield SimpleNamespace(one=one, two=two, postgres=postgres, redis=redis)


@pytest.fixture
def account(site, simulator):
    yield site.one.create_user()
    print(site.one.log[-3000:], site.two.log[-3000:])


@pytest.fixture
def held_reply(site, simulator, account, open_tab):
    """The conversation of a reply that the first process has begun and cannot yet finish."""
    simulator.script(Script(text="Opening words and closing remarks", hold_after="mid_text"))
    tab = open_tab(site.one, account)
    tab.send("Hello")
    tab.sees("Opening", "frame")
    return tab.conversation


@contextmanager
def down(service):
    service.stop()
    try:
        yield
    finally:
        service.start()


def sign_in(server, account, password=None):
    with http(server) as client:
        form = {"login": account.username, "password": password or account.password}
        return client.post("/accounts/login/", data=form).status_code


def test_a_reply_is_watched_and_stopped_from_the_other_process(
    site, simulator, account, held_reply, open_tab
):
    tab = open_tab(site.two, account)
    tab.watch(held_reply)
    tab.sees("Opening", "snapshot")

    tab.ask("stop")

    tab.sees("Opening", "thread")
    assert ended_replies(site.two, held_reply)[0][0] == "stopped"
    wait_until(lambda: any(request.disconnected for request in simulator.requests))
    assert held_reply in get(site.two, "/search/?q=opening", account).text


def test_the_replies_of_a_process_that_dies_become_interrupted(site, account, held_reply, open_tab):
    site.two.wait_until(
        lambda: any(b"Opening" in bytes(c.events) for c in Checkpoint.objects.all())
    )
    tab = open_tab(site.two, account)
    tab.watch(held_reply)

    site.one.kill()
    try:
        tab.sees("Opening", "thread")
        tab.send("Go on")
        (first, text), (second, _) = ended_replies(site.two, held_reply, 2)
    finally:
        site.one.start()

    assert (first, second) == ("interrupted", "done")
    assert text.startswith("Opening")


def test_a_page_catches_up_on_what_ended_while_redis_was_down(
    site, simulator, account, held_reply, new_page
):
    page = new_page(account, server=site.two)
    page.goto(f"/c/{held_reply}/")
    expect(page.get_by_role("article").last).to_contain_text("Opening")

    with down(site.redis):
        simulator.release()
        assert ended_replies(site.one, held_reply)[0][0] == "done"

    expect(page.get_by_role("article").last).to_contain_text("Opening words and closing remarks")
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()


def test_the_first_request_after_a_database_restart_works(site, account, open_tab):
    tab = open_tab(site.one, account)
    with ThreadPoolExecutor(12) as threads:  # Fills the pool with connections that will be dead.
        list(threads.map(lambda _: get(site.one, "/", account), range(24)))

    with down(site.postgres):
        assert get(site.two, "/healthz").status_code == 503

    tab.send("Still there?")
    assert get(site.one, "/healthz").status_code == get(site.two, "/healthz").status_code == 200
    assert ended_replies(site.two, tab.conversation)[0][0] == "done"


def test_failed_sign_ins_are_counted_across_processes(site, account):
    assert sign_in(site.two, account) == 302
    for _ in range(10):
        sign_in(site.one, account, "not the password")

    assert sign_in(site.two, account) != 302


def test_without_redis_people_sign_in_and_are_still_throttled(site, account):
    with down(site.redis):
        assert sign_in(site.one, account) == 302
        for _ in range(10):
            sign_in(site.one, account, "not the password")

        assert sign_in(site.one, account) == 200


def test_without_redis_a_stop_reaches_the_other_process(site, account, held_reply, open_tab):
    tab = open_tab(site.two, account)
    with down(site.redis):
        tab.ask("stop", conversation=held_reply)

        assert ended_replies(site.two, held_reply)[0][0] == "stopped"


def test_without_redis_a_deactivation_reaches_the_other_process(
    site, account, held_reply, open_tab
):
    tab, administrator = open_tab(site.one, account), site.two.create_user(administrator=True)
    with down(site.redis), http(site.two, administrator) as client:
        form = {"action": "deactivate", "_selected_action": account.id}
        client.post("/admin/auth/user/", data=form)

        assert ended_replies(site.two, held_reply)[0][0] == "stopped"
        with pytest.raises(ConnectionClosed, match="4401"):
            tab.sees("nothing more")


def test_without_redis_signing_out_reaches_the_other_process(site, account, open_tab):
    tab = open_tab(site.one, account)
    with down(site.redis), http(site.two, account) as client:
        client.post("/accounts/logout/")

        with pytest.raises(ConnectionClosed, match="4401"):
            tab.sees("nothing more")


def test_a_process_that_was_away_past_its_lease_loses_none_of_its_reply(site, held_reply):
    site.one.process.send_signal(signal.SIGSTOP)
    try:
        site.two.call(lambda: Message.objects.filter(state="running").update(lease_until=Now()))
        assert ended_replies(site.two, held_reply)[0][0] == "interrupted"
    finally:
        site.one.process.send_signal(signal.SIGCONT)

    # It ends as soon as it notices, with all that it had received and no word of a loss.
    wait_until(lambda: site.two.call(notices_of, held_reply) == [])
    assert ended_replies(site.two, held_reply)[0][1].startswith("Opening")


def test_the_other_process_answers_what_was_queued_at_a_shutdown(
    site, account, held_reply, open_tab
):
    open_tab(site.one, account).send("Queued", conversation=held_reply)
    site.one.stop()
    try:
        states = [state for state, _ in ended_replies(site.two, held_reply, 2)]
    finally:
        site.one.start()

    assert states == ["interrupted", "done"]


def notices_of(conversation):
    return Message.objects.get(conversation=conversation, role="assistant").notices


def test_a_repair_and_a_revoked_token_hold_in_the_other_process(site, simulator):
    account, secret = token_on(site.one)
    user_id, options = account.id, {"json": stuck(), "headers": {"x-api-key": secret}}

    def send(server):
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
            return client.post("/v1/messages", **options).status_code

    assert send(site.one) == 400
    site.two.call(lambda: allow_repair(ClientRepair.objects.get(owner=user_id)))
    assert send(site.one) == 200
    before = len(simulator.requests)
    assert send(site.two) == 200
    assert len([sent for sent in simulator.requests[before:] if sent.method == "POST"]) == 1
    site.one.call(lambda: revoke(Token.objects.filter(owner=user_id)))
    assert send(site.two) == 401

"""OAuth for each person, against the `mcp` package's own provider on loopback."""

import httpx
import pytest
from django.db import connection
from mcp.shared.auth import OAuthClientInformationFull

from chat.models import McpServer, McpSignIn
from chat.tools.mcp import transport
from chat.tools.mcp.addresses import Reach
from tests.tools.helpers import answer, call, calling, choices
from tests.tools.mcp.helpers import ON, admin_page, choose, chosen, names_sent

PROVIDER = "/.well-known/oauth-authorization-server"
RESOURCE = "/.well-known/oauth-protected-resource/mcp"


@pytest.fixture
def wiki(start_wiki, write_file):
    wiki = start_wiki(oauth=True)
    write_file({"wiki": {"url": wiki.url}})
    return wiki


def begin(client, address=None):
    return client.get(address or f"/mcp/{McpServer.objects.get().pk}/sign-in/")


def way_back(client, address=None):
    return httpx.get(begin(client, address)["Location"], trust_env=False).headers["Location"]


def sign_in(client, address=None):
    return client.get(way_back(client, address))


def reconnect(tab):
    done = sign_in(tab.client, tab.find(".//a[text()='Reconnect']/@href")[0])
    assert done["Location"] == f"/c/{tab.id}/"
    return tab.settle()


@pytest.fixture
def listed(wiki, admin):
    assert "Sign in to list its tools" in admin.get(admin_page()).text
    sign_in(admin)
    choose(admin, search="allow")


def test_each_person_acts_as_themselves(app, tab, stranger, wiki, listed):
    for each, person in [(tab, "bea"), (app.open(stranger), "cal")]:
        wiki.provider.person = person
        assert choices(each.say("Call search", **ON)) == ["Deny"]
        assert f"Ran search for {person}." in reconnect(each).answer
        assert len(each.branch) == 2
    assert "Ran search for bea." in tab.say("Call search").answer
    assert (len(wiki.ran), len(wiki.provider.clients)) == (3, 1)

    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM chat_mcpsignin, chat_mcpserver, django_session")
        stored = str(cursor.fetchall())
    (client,) = wiki.provider.clients.values()
    secrets = [*wiki.provider.access, *wiki.provider.refresh, client.client_secret]
    assert [secret for secret in secrets if secret in stored] == []


def test_an_expired_token_is_renewed_once_for_parallel_calls(tab, simulator, wiki, listed):
    sign_in(tab.client)
    tab.say("Hello", **ON)
    for _ in range(2):
        wiki.provider.access.clear()
        wiki.paths.clear()
        simulator.script(calling(*(call("wiki__search", text=str(n)) for n in range(3))))
        assert not choices(tab.say("Go"))
        assert wiki.paths.count("/token") == 1
    assert len(wiki.ran) == 6


def test_an_expired_grant_shows_reconnect_and_the_same_reply_goes_on(app, tab, wiki, listed):
    sign_in(tab.client)
    tab.say("Call edit", **ON)
    wiki.provider.access.clear()
    wiki.provider.refresh.clear()
    waiting = answer(tab, "Allow once").last
    assert "Expired" in tab.client.get("/settings/tools/").text
    app.restart()

    assert "Ran edit" in reconnect(tab).answer
    assert (tab.last.pk, len(wiki.ran), set(app.statuses)) == (waiting.pk, 1, {200})


def test_signing_out_takes_effect_at_the_next_call(tab, wiki, listed):
    sign_in(tab.client)
    tab.say("Call search", **ON)
    tab.client.post("/settings/tools/withdraw/", {"server": McpServer.objects.get().pk})
    assert tab.say("Call search").find(".//a[text()='Reconnect']")
    assert len(wiki.ran) == 1


def test_what_a_server_shows_one_person_is_theirs_alone(app, tab, stranger, wiki, admin):
    assert "sign in first" in tab.say("Hello", **ON).notes[0]
    assert "Not signed in" in tab.client.get("/settings/tools/").text
    sign_in(tab.client)
    assert b"wiki__search" in tab.say("Hello").app.sent[-1].raw
    assert names_sent(app.open(stranger).say("Hello", **ON).app.sent[-1]) == []
    assert chosen(admin) == {}


def test_a_provider_that_forgot_us_is_registered_with_again(tab, wiki, listed):
    wiki.provider.clients.clear()
    assert httpx.get(begin(tab.client)["Location"], trust_env=False).is_error
    sign_in(tab.client)
    assert "Ran search" in tab.say("Call search", **ON).answer


def test_an_administrator_may_enter_a_client_of_their_own(tab, wiki, admin):
    wiki.provider.clients["ours"] = OAuthClientInformationFull(
        client_id="ours",
        client_secret="made:up/secret",
        token_endpoint_auth_method="client_secret_basic",
        redirect_uris=["http://testserver/mcp/signed-in/"],
    )
    choose(admin, client_id="ours", new_client_secret="made:up/secret")
    assert "made:up/secret" not in admin.get(admin_page()).text
    sign_in(tab.client)
    assert "Ran search" in answer(tab.say("Call search", **ON), "Allow once").answer
    assert "/register" not in wiki.paths


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(app, tab, stranger, wiki):
    address = way_back(tab.client)
    app.open(stranger).client.get(address)
    assert not McpSignIn.objects.exists()
    tab.client.get(address)
    assert "ended already" in tab.client.get(address, follow=True).text
    assert (McpSignIn.objects.get().user, wiki.paths.count("/token")) == (tab.user, 1)


def test_a_refusal_or_another_issuer_leaves_the_reply_waiting(tab, wiki, listed):
    address = tab.say("Call search", **ON).find(".//a[text()='Reconnect']/@href")[0]
    forged = way_back(tab.client, address).replace("iss=", "was=") + "&iss=https://other.invalid"
    assert "another provider" in tab.client.get(forged).text
    wiki.provider.person = None
    assert "Access was not granted" in sign_in(tab.client, address).text
    assert (choices(tab.settle()), wiki.ran) == (["Deny"], [])


@pytest.mark.parametrize(
    ("path", "change", "words"),
    [
        (PROVIDER, {"authorization_endpoint": "javascript:alert(1)"}, "offers no OAuth"),
        (PROVIDER, {"issuer": "https://other.invalid"}, "another provider’s name"),
        (PROVIDER, {"registration_endpoint": None}, "must enter a client id"),
        (RESOURCE, {"resource": "https://other.invalid/mcp"}, "meant for another server"),
    ],
)
def test_what_a_server_says_of_its_sign_in_is_checked(tab, wiki, path, change, words):
    wiki.documents[path] = httpx.get(wiki.origin + path, trust_env=False).json() | change
    assert words in begin(tab.client).text


def test_a_public_server_cannot_send_us_to_a_private_address(tab, wiki, start_wiki, monkeypatch):
    private = start_wiki(oauth=True)
    wiki.documents[RESOURCE] = {"resource": wiki.url, "authorization_servers": [private.origin]}
    # Both are on loopback, so only the first look at the server's own address is made to differ.
    real, own = transport.reach_of, iter([Reach.PUBLIC] * 4)
    monkeypatch.setattr(transport, "reach_of", lambda address: next(own, real(address)))
    assert "not a public address" in begin(tab.client).text
    assert (RESOURCE in wiki.paths, private.paths) == (True, [])

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection as database
from django.test import Client
from django.utils import timezone

from chat import connections
from chat.accounts import first_run_link
from chat.actions import accounts
from chat.models import Invitation
from chat.simulator import KEY
from tests.support.environment import PASSWORD
from tests.support.waiting import free_port

pytestmark = pytest.mark.django_db(transaction=True)


def join(link, username="first", password=PASSWORD, client=None):
    data = {"username": username, "password1": password, "password2": password}
    return (client or Client()).post(link, data)


def test_the_first_run_link_makes_a_signed_in_administrator_and_dies(client):
    link = first_run_link("http://testserver/")
    assert link == first_run_link("http://testserver")

    assert join(link, client=client).url == "/connect/"
    assert client.get("/admin/").status_code == 200
    assert first_run_link("http://testserver") is None
    assert join(link, "second").status_code == 404

    User.objects.all().delete()
    assert join(link, "second").status_code == 404


def test_two_people_who_use_a_link_at_once_make_one_account(monkeypatch):
    link, both_checked, really_join = first_run_link(""), Barrier(2), accounts.join

    def join_together(*args):
        both_checked.wait(60)
        really_join(*args)

    def attempt(username):
        try:
            return join(link, username).status_code
        finally:
            database.close()

    monkeypatch.setattr(accounts, "join", join_together)
    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(attempt, ["one", "two"])) == [200, 302]
    assert User.objects.count() == 1


def test_createsuperuser_also_ends_the_first_run_link():
    link = first_run_link("")
    User.objects.create_superuser("made-by-command")
    assert join(link).status_code == 404


def test_the_sign_in_page_says_where_the_link_is_but_never_shows_it(client):
    link = first_run_link("")
    page = client.get("/accounts/login/").text
    assert "one-time link" in page
    assert link not in page
    join(link)
    assert "one-time link" not in client.get("/accounts/login/").text


def test_a_copy_of_the_database_gives_no_link():
    first_run_link("")
    stored = Invitation.objects.get().pk
    for token in (stored.hex, f"{stored.hex}.", f"{stored.hex}.x", "é"):
        assert join(f"/accounts/join/{token}/").status_code == 404


@pytest.mark.parametrize(
    ("username", "password", "complaint"),
    [
        ("OWNER", PASSWORD, "already exists"),
        ("new", "password", "too common"),
        ("new", "xk3", "too short"),
        ("<b>", PASSWORD, "valid username"),
    ],
)
def test_a_refused_form_leaves_the_link_usable(owner, username, password, complaint):
    link = Invitation.objects.create().path
    assert complaint in join(link, username, password).text
    assert join(link).status_code == 302


def test_an_invitation_from_the_admin_makes_one_member(administrator, browser_of):
    form = {"note": "New colleague", "email": "new@example.org"}
    page = browser_of(administrator).post("/admin/chat/invitation/add/", form, follow=True).text
    link = re.search(r'value="(http://testserver/accounts/join/[^"]+)"', page)[1]

    assert join(link, "new").url == "/"
    member = User.objects.get(username="new")
    assert (member.email, member.is_staff, member.is_superuser) == ("new@example.org", False, False)
    assert join(link, "newer").status_code == 404


def test_an_expired_invitation_is_refused():
    invitation = Invitation.objects.create(expires_at=timezone.now() - timedelta(seconds=1))
    assert join(invitation.path).status_code == 404


@pytest.mark.parametrize("path", ["signup", "email", "3rdparty/signup", "oidc/login"])
def test_there_is_no_other_way_to_get_an_account(client, path):
    assert client.get(f"/accounts/{path}/").status_code == 404


def test_a_key_is_checked_before_it_is_kept(administrator, browser_of, simulator):
    client = browser_of(administrator)

    wrong = client.post("/connect/", {"key": "sk-wrong-key", "base_url": simulator.url}).text
    assert "refused this API key" in wrong
    assert "sk-wrong-key" not in wrong
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert (
        "could not be reached" in client.post("/connect/", {"key": KEY, "base_url": nowhere}).text
    )
    assert not connections.current().is_set_up

    assert "The key works" in client.post("/connect/", {"key": KEY, "base_url": simulator.url}).text
    assert connections.current().endpoint.key == KEY


def test_only_an_administrator_chooses_the_simulator(administrator, owner, browser_of):
    assert browser_of(owner).post("/connect/", {"simulator": ""}).status_code == 403
    assert not connections.current().is_set_up
    assert browser_of(administrator).post("/connect/", {"simulator": ""}).url == "/"
    assert connections.uses_simulator()


def test_with_a_key_in_the_environment_there_is_nothing_to_set_up(
    administrator, browser_of, simulator, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert browser_of(administrator).get("/connect/").url == "/"


def test_createsuperuser_refuses_a_name_that_differs_only_in_case(owner):
    with pytest.raises(CommandError, match="already taken"):
        call_command("createsuperuser", username="OWNER", interactive=False)


def test_createsuperuser_needs_no_mail_address(db):
    call_command("createsuperuser", username="root", interactive=False)
    assert User.objects.get(is_superuser=True).email == ""

"""A real server and a real provider, each a program of its own on loopback."""

import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
import requests
from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.models import User
from playwright.sync_api import expect

from tests.support.environment import clean_environment
from tests.support.waiting import free_port, wait_until


@contextmanager
def running_provider():
    port = free_port()

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [sys.executable, "-m", "oidc_provider_mock", "--host", "127.0.0.1", f"--port={port}"]
    with subprocess.Popen(command, env=clean_environment(), stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(is_listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def oidc_settings(issuer):
    return {
        "THREADMEND_OIDC_ISSUER": issuer,
        "THREADMEND_OIDC_CLIENT_ID": "threadmend",
        "THREADMEND_OIDC_CLIENT_SECRET": "client-secret",
        "THREADMEND_OIDC_NAME": "Example ID",
        "THREADMEND_OIDC_DOMAINS": "Example.org, example.net",
        "THREADMEND_OIDC_GROUPS": "chat users",
    }


@pytest.fixture(scope="module")
def provider():
    with running_provider() as url:
        yield url


@pytest.fixture(scope="module")
def site(make_server, provider):
    with make_server(**oidc_settings(provider)) as server:
        yield server


def begin(site):
    visitor = requests.Session()
    visitor.trust_env = False
    visitor.get(f"{site.url}/accounts/login/", allow_redirects=False)
    form = {"csrfmiddlewaretoken": visitor.cookies["csrftoken"], "next": "/settings/"}
    return visitor, visitor.post(f"{site.url}/accounts/oidc/login/", form)


def come_in(site, provider, subject, **claims):
    """The page on which the person ends up."""
    visitor, consent = begin(site)
    visitor.put(f"{provider}/users/{subject}", json=claims).raise_for_status()
    return visitor.post(consent.url, {"sub": subject}).text


def verified(email):
    return {"email": email, "email_verified": True}


def test_a_person_signs_in_with_one_button(site, provider, new_page):
    page = new_page(False, server=site)
    # The provider's page asks for a style sheet from the internet.
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda r: r.fulfill(body=""))
    page.request.put(f"{provider}/users/1", data=verified("button@example.org"))
    page.goto("/settings/")
    page.get_by_role("button", name="Continue with Example ID").click()
    page.locator("input[name=sub]").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Signed in as button")).to_be_visible()
    expect(page.get_by_role("link", name="Change password")).to_have_count(0)


@pytest.mark.parametrize(
    ("claims", "is_let_in"),
    [
        (verified("a@EXAMPLE.org"), True),
        ({"email": "b@example.com", "groups": ["other", "chat users"]}, True),
        ({"groups": "chat users"}, True),
        ({"email": "entra@example.org", "xms_edov": True}, True),
        ({"email": "guest@example.org", "xms_edov": False}, False),
        ({"email": "c@example.org"}, False),
        ({"email": "d@example.org", "email_verified": "false"}, False),
        (verified("e@notexample.org"), False),
        (verified("example.org@example.com"), False),
        ({"groups": "former chat users"}, False),
    ],
)
def test_only_a_verified_domain_or_a_group_gets_an_account(site, provider, claims, is_let_in):
    before = site.call(lambda: User.objects.count())
    page = come_in(site, provider, f"person-{before}", **claims)
    assert ("Signed in as" if is_let_in else "isn’t allowed on this site") in page
    assert site.call(lambda: User.objects.count()) == before + is_let_in


def test_a_person_keeps_their_account_until_they_leave_the_group(site, provider):
    claims = {"preferred_username": "regular", "groups": ["chat users"]}
    for _ in range(2):
        assert "Signed in as regular<" in come_in(site, provider, "2", **claims)
    assert "isn’t allowed" in come_in(site, provider, "2", groups=[])

    site.call(lambda: User.objects.filter(username="regular").update(is_active=False))
    assert "deactivated" in come_in(site, provider, "2", **claims)


def test_a_matching_address_and_name_take_over_no_account(site, provider):
    def add_administrator():
        boss = User.objects.create_superuser("boss", "boss@example.org")
        EmailAddress.objects.create(user=boss, email=boss.email, verified=True, primary=True)

    site.call(add_administrator)
    page = come_in(site, provider, "3", preferred_username="Boss", **verified("boss@example.org"))
    assert "Signed in as" in page
    assert "signed in as boss<" not in page.lower()
    assert site.call(lambda: SocialAccount.objects.filter(user__is_staff=True).count()) == 0


def test_declining_at_the_provider_leads_back_with_a_reason(site):
    visitor, consent = begin(site)
    assert "didn’t finish" in visitor.post(consent.url, {"action": "deny"}).text


def test_a_new_provider_inherits_no_account_and_a_dead_one_gets_a_message(start_server, provider):
    site = start_server(**oidc_settings(provider))
    assert "Signed in as old<" in come_in(site, provider, "4", **verified("old@example.org"))
    with running_provider() as other:
        site.env |= oidc_settings(other)
        site.restart()
        assert "Signed in as new<" in come_in(site, other, "4", **verified("new@example.org"))
    assert "can’t be reached" in begin(site)[1].text


def test_switching_it_off_strands_no_rows(db):
    user = User.objects.create_user("sso")
    SocialAccount.objects.create(user=user, provider="sso", uid="1")
    user.delete()
    assert not SocialAccount.objects.exists()

import re
import runpy
import time
from importlib import import_module

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from chat.accounts.links import reset_path
from chat.events import hub
from chat.models import Conversation
from tests.support.environment import PASSWORD
from tests.support.waiting import free_port

NEW = {"password1": "a wholly new phrase", "password2": "a wholly new phrase"}


def is_signed_in(client):
    return client.get("/settings/").status_code == 200


def settings_from(monkeypatch, module, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"THREADMEND_{name}", value)
    return runpy.run_path(import_module(module).__file__)


def test_the_right_password_signs_in_whatever_the_case_of_the_name(owner, sign_in):
    assert is_signed_in(sign_in(" Owner ").client)
    assert "don’t match" in sign_in("owner", "wrong").text
    assert "don’t match" in sign_in("nobody").text


@pytest.mark.parametrize(("onward", "end"), [("/settings/", "/settings/"), ("//example.org", "/")])
def test_signing_in_leads_on_only_within_the_site(owner, sign_in, onward, end):
    assert sign_in("owner", query_params={"next": onward}).url == end


def test_the_admin_is_entered_through_the_same_page(client, administrator, owner, browser_of):
    assert client.get("/admin/", follow=True).request["PATH_INFO"] == "/accounts/login/"
    client.post("/admin/login/", {"username": "administrator", "password": PASSWORD})
    assert not is_signed_in(client)
    assert browser_of(owner).get("/admin/", follow=True).status_code == 403


def test_guessing_locks_the_username_from_everywhere_but_not_the_office(owner, stranger, sign_in):
    for _ in range(10):
        assert "don’t match" in sign_in("owner", "wrong").text
    assert "Too many" in sign_in("OWNER", REMOTE_ADDR="192.0.2.9").text
    assert sign_in("stranger").status_code == 302


def test_successes_are_never_throttled(owner, sign_in):
    assert {sign_in("owner").status_code for _ in range(110)} == {302}


def test_behind_a_proxy_failures_count_against_the_real_address(owner, sign_in, settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
    settings.ACCOUNT_RATE_LIMITS = {"login_failed": "3/h/ip"}
    for n in range(3):
        sign_in(f"guess{n}", HTTP_X_FORWARDED_FOR=f"198.51.100.{n}, 192.0.2.1")
    assert "Too many" in sign_in("owner", HTTP_X_FORWARDED_FOR="192.0.2.1").text
    assert sign_in("owner", HTTP_X_FORWARDED_FOR="192.0.2.2").status_code == 302


@pytest.mark.parametrize(
    ("variables", "count"),
    [
        ({}, 0),
        ({"PUBLIC_URL": "http://chat.example.org"}, 0),
        ({"PUBLIC_URL": "https://chat.example.org"}, 1),
        ({"PUBLIC_URL": "https://chat.example.org", "PROXY_COUNT": "2"}, 2),
    ],
)
def test_a_proxy_is_trusted_only_where_there_must_be_one(monkeypatch, variables, count):
    settings = settings_from(monkeypatch, "config.settings", **variables)
    assert settings["ALLAUTH_TRUSTED_PROXY_COUNT"] == count


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"OIDC_ISSUER": "id.example.org"}, "OIDC_ISSUER"),
        ({"OIDC_ISSUER": "https://id.example.org"}, "OIDC_CLIENT_ID"),
        ({"OIDC_ISSUER": "https://id.example.org", "OIDC_CLIENT_ID": "chat"}, "OIDC_DOMAINS"),
    ],
)
def test_a_bad_setting_stops_start_up(monkeypatch, variables, advice):
    with pytest.raises(ImproperlyConfigured, match=advice):
        settings_from(monkeypatch, "config.accounts", **variables)


def test_sockets_hear_of_a_sign_out_only_once_the_session_is_gone(
    transactional_db, owner, browser_of, monkeypatch
):
    client, heard = browser_of(owner), []
    monkeypatch.setattr(
        hub, "publish_from_thread", lambda _, e: heard.append((e.kind, Session.objects.count()))
    )
    client.get("/accounts/logout/")
    assert is_signed_in(client)
    client.post("/accounts/logout/")
    assert heard == [("signed_out", 0)]
    assert not is_signed_in(client)


def test_a_new_password_signs_out_every_other_device(heard, owner, browser_of):
    here, elsewhere = browser_of(owner), browser_of(owner)
    refused = here.post("/accounts/password/change/", {"oldpassword": "wrong", **NEW})
    assert "current password" in refused.text
    assert heard == []

    here.post("/accounts/password/change/", {"oldpassword": PASSWORD, **NEW})
    assert heard == [(f"user.{owner.pk}", "signed_out")]
    assert is_signed_in(here)
    assert not is_signed_in(elsewhere)


def test_a_tab_that_reloads_with_the_old_cookie_does_not_delete_the_new_one(owner, browser_of):
    here, late_tab = browser_of(owner), Client()
    late_tab.cookies["sessionid"] = here.cookies["sessionid"].value
    here.post("/accounts/password/change/", {"oldpassword": PASSWORD, **NEW})

    turned_away = late_tab.get("/settings/")
    assert turned_away.status_code == 302
    assert "sessionid" not in turned_away.cookies
    assert "sessionid" not in late_tab.get(turned_away.url).cookies


def test_a_reset_link_works_once_and_ends_old_sessions(
    heard, owner, administrator, browser_of, client, sign_in
):
    old = browser_of(owner)
    link = reset_path(owner, administrator.pk)
    client.post(client.get(link).url, NEW)

    assert (f"user.{owner.pk}", "signed_out") in heard
    assert not is_signed_in(old)
    assert "no longer works" in Client().get(link).text
    assert sign_in("owner", NEW["password1"]).status_code == 302


def test_without_mail_the_reset_page_points_to_an_administrator(db, client):
    assert "Ask an administrator" in client.get("/accounts/password/reset/").text


def test_reset_mail_goes_only_to_people_who_have_a_password(
    db, client, settings, mailoutbox, sign_in
):
    settings.SENDS_MAIL = True
    User.objects.create_user("local", "Local@example.org", PASSWORD)
    User.objects.create_user("sso", "sso@example.org")
    answers = {
        client.post("/accounts/password/reset/", {"email": f"{name}@example.org"}).url
        for name in ("local", "sso", "nobody")
    }
    assert len(answers) == 1
    [mail] = mailoutbox
    client.post(client.get(re.search(r"http://\S+", mail.body)[0]).url, NEW)
    assert sign_in("local", NEW["password1"]).status_code == 302


def test_a_mail_server_that_is_down_is_logged_and_reveals_no_account(db, client, settings, caplog):
    settings.SENDS_MAIL, settings.EMAIL_HOST, settings.EMAIL_PORT = True, "127.0.0.1", free_port()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    User.objects.create_user("local", "local@example.org", PASSWORD)
    assert (
        client.post("/accounts/password/reset/", {"email": "local@example.org"}).status_code == 302
    )
    assert "Mail could not be sent" in caplog.text


@pytest.fixture
def recovery_codes(owner, browser_of):
    """Turns two-factor sign-in on for the owner."""
    client = browser_of(owner)
    confirm = client.get("/accounts/2fa/totp/activate/").url
    page = client.post(confirm, {"password": PASSWORD}, follow=True).text
    secret = re.search(r'class="secret">(\w+)<', page)[1]
    code = format_hotp_value(hotp_value(secret, int(time.time()) // 30))
    page = client.post("/accounts/2fa/totp/activate/", {"code": code}, follow=True).text
    return re.findall(r"<code>(\d+)</code>", page)


def test_with_a_second_factor_the_password_is_not_enough(recovery_codes, sign_in):
    def with_code(form):
        response = sign_in("owner")
        assert response.client.post(response.url, form).status_code in (200, 302)
        return is_signed_in(response.client)

    assert not with_code({})
    assert not with_code({"code": "abcdef"})
    assert with_code({"code": recovery_codes[0]})
    assert not with_code({"code": recovery_codes[0]})


def test_recovery_codes_are_replaced_and_the_second_factor_turned_off(
    recovery_codes, owner, browser_of
):
    client = browser_of(owner)
    assert "10 left" in client.get("/accounts/2fa/").text
    assert client.get("/accounts/2fa/codes/download/").status_code == 302
    client.post("/accounts/2fa/confirm/", {"code": recovery_codes[0]})
    assert recovery_codes[1] in client.get("/accounts/2fa/codes/download/").text

    assert "Make new" in client.get("/accounts/2fa/codes/generate/").text
    assert recovery_codes[1] not in client.post("/accounts/2fa/codes/generate/", follow=True).text
    assert "Turn off" in client.get("/accounts/2fa/totp/deactivate/").text
    assert "It is off" in client.post("/accounts/2fa/totp/deactivate/", follow=True).text


def test_the_second_factor_outlasts_the_secret_key(recovery_codes, sign_in, settings):
    settings.SECRET_KEY = "as after a restore on another machine"
    response = sign_in("owner")
    assert not is_signed_in(response.client)
    response.client.post(response.url, {"code": recovery_codes[0]})
    assert is_signed_in(response.client)


def test_a_reset_link_does_not_remove_the_second_factor(
    recovery_codes, owner, administrator, client, sign_in
):
    owner.refresh_from_db()
    client.post(client.get(reset_path(owner, administrator.pk)).url, NEW)
    assert sign_in("owner", NEW["password1"]).url == "/accounts/2fa/authenticate/"


def test_an_administrator_removes_a_lost_second_factor(
    recovery_codes, owner, administrator, browser_of, sign_in
):
    action = {"action": "remove_second_factor", "_selected_action": owner.pk}
    browser_of(administrator).post("/admin/auth/user/", action)
    assert not Authenticator.objects.exists()
    assert is_signed_in(sign_in("owner").client)


def test_a_person_deletes_their_account_with_their_password(heard, owner, stranger, browser_of):
    Conversation.objects.create(owner=owner)
    kept = Conversation.objects.create(owner=stranger)
    client = browser_of(owner)
    assert "isn’t your password" in client.post("/accounts/delete/", {"proof": "wrong"}).text

    page = client.post("/accounts/delete/", {"proof": PASSWORD}, follow=True).text
    assert "have been deleted" in page
    assert list(User.objects.all()) == [stranger]
    assert list(Conversation.objects.all()) == [kept]
    assert (f"user.{owner.pk}", "deactivated") in heard


def test_someone_without_a_password_types_their_name_to_leave(transactional_db, browser_of):
    client = browser_of(User.objects.create_user("sso"))
    assert (
        client.get("/accounts/password/change/", follow=True).request["PATH_INFO"] == "/settings/"
    )
    assert "isn’t your username" in client.post("/accounts/delete/", {"proof": "x"}).text
    client.post("/accounts/delete/", {"proof": "sso"})
    assert not User.objects.exists()


def test_the_last_administrator_cannot_leave(transactional_db, administrator, browser_of):
    User.objects.create_superuser("gone", is_active=False)
    client = browser_of(administrator)
    assert "only administrator" in client.post("/accounts/delete/", {"proof": PASSWORD}).text
    assert is_signed_in(client)

    User.objects.create_superuser("successor")
    client.post("/accounts/delete/", {"proof": PASSWORD})
    assert not User.objects.filter(username="administrator").exists()


def test_a_reset_link_lifts_the_throttle(owner, administrator, client, sign_in):
    for _ in range(10):
        sign_in("Owner", "forgotten")
    assert "Too many failed attempts" in sign_in("owner").text

    client.post(client.get(reset_path(owner, administrator.pk)).url, NEW)
    assert sign_in("owner", NEW["password1"]).url == "/"


def test_a_reset_link_stops_working_when_its_maker_is_demoted(owner, administrator):
    link = reset_path(owner, administrator.pk)
    another = User.objects.create_superuser("another")
    assert Client().get(link).status_code == 302

    administrator.is_superuser = False
    administrator.save()

    unsigned = link.rpartition(".")[0]
    for attempt in (link, f"{unsigned}/", f"{unsigned}.{another.pk}/"):
        assert "no longer works" in Client().get(attempt).text

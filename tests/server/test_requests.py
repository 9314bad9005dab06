import logging

import pytest
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.test import Client
from django.urls import include, path
from django.utils import timezone

from chat.server.logs import Formatter
from tests.support.clients import get
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.urls(__name__)]


@login_not_required
def fail(request, token):
    raise ValueError(request.GET["text"])


@login_not_required
def tell_zone(request):
    return HttpResponse(str(timezone.get_current_timezone()))


@login_not_required
def own_policy(request):
    return HttpResponse(headers={"Content-Security-Policy": "sandbox"})


urlpatterns = [
    path("fail/<token>/", fail),
    path("zone/", tell_zone),
    path("own-policy/", own_policy),
    path("", include("config.urls")),
]


def test_pages_are_compressed_and_allow_nothing_inline_or_from_elsewhere(client, owner):
    response = client.get("/accounts/login/", headers={"Accept-Encoding": "gzip"})
    policy = response["Content-Security-Policy"]

    assert response["Content-Encoding"] == "gzip"
    assert "default-src 'self';" in policy
    assert not any(word in policy for word in ("unsafe", "http", "*"))


def test_a_view_keeps_its_own_policy(client):
    assert client.get("/own-policy/")["Content-Security-Policy"] == "sandbox"


@pytest.mark.parametrize(
    ("cookie", "zone"),
    [
        ("Asia/Tokyo", "Asia/Tokyo"),
        ("Asia%2FTokyo", "Asia/Tokyo"),
        *[(bad, "UTC") for bad in ("", "Asia", "Nowhere/Land", "../x", "%00", "x" * 999)],
    ],
)
def test_the_time_zone_comes_from_a_cookie(client, cookie, zone):
    client.cookies["tz"] = cookie

    assert client.get("/zone/").text == zone


def test_errors_have_pages_of_their_own(owner):
    client = Client(enforce_csrf_checks=True, raise_request_exception=False)

    assert "Nothing here" in client.get("/no-such-page").text
    assert "That form has expired" in client.post("/accounts/login/").text
    assert "Something went wrong" in client.get("/fail/x/?text=x").text


def test_a_crash_is_logged_without_the_words_or_token_behind_it(caplog):
    caplog.handler.setFormatter(Formatter())
    with caplog.at_level(logging.INFO, "config"):
        Client(raise_request_exception=False).get("/fail/secret-token/?text=private-words")

    assert "GET /fail/<token>/ failed" in caplog.text
    assert "ValueError" in caplog.text
    assert "secret-token" not in caplog.text
    assert "private-words" not in caplog.text


def test_a_request_is_logged_under_the_id_that_its_answer_carries(server):
    answer = get(server, "/no-such/secret-token?q=private-words")

    wait_until(lambda: f"[{answer.headers['X-Request-ID']}]" in server.log)
    assert "secret-token" not in server.log
    assert "private-words" not in server.log


def test_metrics_are_for_the_token_and_administrators(client, settings, owner, administrator):
    def status(token):
        return client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).status_code

    assert status("") == 404
    settings.METRICS_TOKEN = "right"
    assert (status("wrong"), status("right")) == (404, 200)
    client.force_login(owner)
    assert status("") == 404
    client.force_login(administrator)
    assert 'threadmend_request_seconds_count{route="/metrics"' in client.get("/metrics").text


def test_daphnes_warning_about_a_slow_request_quotes_no_address(caplog):
    caplog.handler.setFormatter(Formatter())
    logging.getLogger("daphne.server").warning(
        "Application instance %r for connection %s took too long to shut down and was killed.",
        None,
        "<WebRequest method=POST uri=/accounts/join/secret-token/>",
    )

    assert "outlived its connection" in caplog.text
    assert "secret-token" not in caplog.text

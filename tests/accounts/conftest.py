import pytest
from django.test import Client

from chat.events import hub
from tests.support.environment import PASSWORD


@pytest.fixture
def browser_of():
    """A test client with a session of its own."""

    def browser_of(user):
        client = Client()
        client.force_login(user)
        return client

    return browser_of


@pytest.fixture
def sign_in(db):
    """Tries the sign-in form in a fresh client, and returns its response."""

    def sign_in(username, password=PASSWORD, **request):
        return Client().post(
            "/accounts/login/", {"login": username, "password": password}, **request
        )

    return sign_in


@pytest.fixture
def heard(transactional_db, monkeypatch):
    """What sockets and runners are told, as (topic, kind)."""
    heard = []
    monkeypatch.setattr(
        hub, "publish_from_thread", lambda topic, event: heard.append((topic, event.kind))
    )
    return heard

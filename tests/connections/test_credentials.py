"""The machine's own credentials never go to an address that was entered on the page."""

import pytest

from chat.actions import connections as actions
from tests.connections.clouds import PATHS, connect

on_every_platform = pytest.mark.parametrize("platform", PATHS)


@pytest.fixture
def custom_header(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway-Token: made-up-token")


def test_the_environments_headers_go_to_its_own_connection(custom_header, app, tab):
    assert tab.say("Hello").answer
    assert app.sent[0].headers["x-gateway-token"] == "made-up-token"


@on_every_platform
def test_the_environments_headers_go_to_no_other(custom_header, bare_app, tab, simulator, platform):
    connect(platform, simulator)
    assert tab.say("Hello").answer
    assert "x-gateway-token" not in bare_app.sent[0].headers


@on_every_platform
def test_a_connection_without_a_readable_key_sends_nothing(
    bare_app, simulator, platform, monkeypatch
):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "the-machines-made-up-key")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIAMADEUP0123456789")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "the-machines-made-up-secret")
    tested = actions.test(connect(platform, simulator, key="", access_key_id=""))
    assert "No readable credentials" in tested.known.test_failure
    assert not simulator.requests

"""The API key, a header, an MCP token and signatures, looked for where they do not belong."""

import logging
from importlib import import_module

import pytest
from django.db import connection
from django.test import Client

from tests.trust.conftest import API_KEY, HEADER, MCP_TOKEN, PRIVATE, body_of

CREDENTIALS = (API_KEY, HEADER, MCP_TOKEN)


@pytest.fixture
def log(caplog, transactional_db):
    import_module("config.asgi")  # Its first import sets logging up anew, without pytest's handler.
    logging.getLogger().addHandler(caplog.handler)
    caplog.set_level(logging.DEBUG, "chat")
    caplog.set_level(logging.DEBUG, "config")
    return caplog


def test_no_page_share_export_frame_or_log_holds_a_secret(log, world, app, administrator):
    sent = str([request.headers for request in app.simulator.requests])
    assert all(secret in sent for secret in CREDENTIALS)
    assert len(world.signatures) >= 3
    exports = {form: f"/c/{world.tab.id}/export.{form}" for form in ("html", "json")}
    for user in (world.tab.user, administrator):
        client = Client()
        client.force_login(user)
        for name, address in (world.addresses | exports).items():
            body = body_of(client.get(address))
            assert not [secret for secret in CREDENTIALS if secret in body], name
            holds_signatures = any(signature in body for signature in world.signatures)
            assert holds_signatures == (name == "export_all" and user == world.tab.user), name
    frames = "".join(world.tab.raw)
    logged = "".join(r.getMessage() for when in ("setup", "call") for r in log.get_records(when))
    assert "A call failed" in logged
    assert not [s for s in (*CREDENTIALS, *world.signatures) if s in frames or s in logged]
    assert PRIVATE not in logged


def test_no_table_holds_a_credential_in_the_clear(world):
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            rows = str(cursor.fetchall())
            assert not [secret for secret in CREDENTIALS if secret in rows], table

import pytest
from django.test import override_settings

from chat import connections
from chat.models import ConnectionSettings
from chat.simulator import Fault
from tests.support.waiting import free_port


def connect(admin, key, base_url, **more):
    return admin.post("/connect/", {"key": key, "base_url": base_url, **more}).text


@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/", "/v1/messages", " \n"])
def test_a_pasted_key_and_address_are_tidied_checked_and_used(admin, simulator, tail):
    assert "The key works" in connect(admin, " \tsk-good\r\n", simulator.url + tail)
    current = connections.current()
    assert current.models
    assert (current.endpoint.base_url, current.endpoint.key) == (simulator.url, "sk-good")


def test_an_unreachable_server_is_named_as_such(admin):
    assert "could not be reached" in connect(admin, "sk-good", f"http://127.0.0.1:{free_port()}")
    assert not ConnectionSettings.objects.exists()


def test_a_server_with_no_models_api_is_accepted(admin, simulator):
    simulator.no_models_api = True
    assert "Typed models" in connect(admin, "any", simulator.url)
    assert connections.current().is_set_up


def test_a_server_with_no_models_api_may_refuse_the_model_that_was_guessed(admin, simulator):
    simulator.no_models_api = True
    refused = {"error": {"type": "not_found_error", "message": "model: claude-opus-5-6"}}
    simulator.script(Fault(404, refused), Fault(404, refused, side=True))
    assert "Typed models" in connect(admin, "any", simulator.url)


@pytest.mark.parametrize("key", ["", " ", "sk-a\nX: y", "sk a", "sk-…", "sk-\0", "k" * 9000])
def test_a_key_that_cannot_go_in_a_header_is_never_sent(admin, simulator, key):
    assert "errorlist" in connect(admin, key, simulator.url)
    assert not simulator.requests


@pytest.mark.parametrize(
    "url",
    ["host:80", "ftp://host", "http://", "http://[", "http://h:x", "http://a b", "http://u:p@h"],
)
def test_a_malformed_address_is_refused(admin, url):
    assert "base URL" in connect(admin, "", url)


def test_a_key_that_is_not_scoped_to_a_workspace_is_asked_for_the_id(admin, simulator):
    assert 'name="workspace_id"' not in admin.get("/connect/").text
    asked = connect(admin, "sk-unscoped", simulator.url)
    assert "Enter its workspace id" in asked
    assert 'name="workspace_id"' in asked
    assert "The key works" in connect(admin, "sk-unscoped", simulator.url, workspace_id="wrkspc_1")
    assert simulator.requests[-1].headers["anthropic-workspace-id"] == "wrkspc_1"


def test_after_a_restore_without_the_secret_key_the_gateway_stays(admin, administrator, simulator):
    ConnectionSettings.objects.create(
        name="Ours", base_url=simulator.url, api_key="sk-old", extra_headers="X-Team: old"
    )
    with override_settings(SECRET_KEY="another"):
        admin.force_login(administrator)
        page = admin.get("/connect/").text
        assert f'value="{simulator.url}"' in page
        assert "Enter it again" in page
        assert "The key works" in connect(admin, "sk-new", simulator.url, headers="X-Team: new")
        assert [(c.name, c.endpoint.key) for c in connections.available()] == [("Ours", "sk-new")]
    assert simulator.requests[-1].headers["x-team"] == "new"

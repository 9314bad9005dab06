import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission
from django.test import override_settings

from chat import connections
from chat.claude.catalog import Feature
from chat.connections import learning
from chat.models import ConnectionSettings, SiteSettings
from tests.connections.forms import ADD, LIST, page_of, save, submit, values_on

KEY, HEADER = "sk-planted-key-0123456789", "planted-header-0123456789"


@pytest.fixture
def connected(admin, simulator):
    text = save(admin, ADD, key=KEY, base_url=simulator.url, headers=f"X-Team: {HEADER}\r\n\r\n")
    assert "Connected. The server offers" in text
    return admin


def stored():
    return ConnectionSettings.objects.values_list("api_key", "extra_headers").get()


def test_secrets_are_sent_to_the_server_kept_and_never_shown(connected, simulator):
    assert simulator.requests[-1].headers["x-team"] == HEADER
    save(connected, name="Ours")
    assert "Stored: X-Team." in connected.get(page_of()).text
    assert stored() == (KEY, f"X-Team: {HEADER}")
    assert "planted" not in str(list(LogEntry.objects.values()))


def test_a_form_with_an_error_asks_again_for_what_it_cannot_send_back(connected):
    text = save(connected, key="sk-planted-other", headers="A: planted", workspace_id="a b")
    assert text.count("Enter it again") == 2
    assert stored()[0] == KEY


@pytest.mark.parametrize("headers", ["planted", "A: planted\na: b", "A: é", "Content-Length: 1"])
def test_a_bad_header_is_named_by_its_line(connected, headers):
    assert "Line " in save(connected, headers=headers)
    assert HEADER in stored()[1]


@pytest.mark.parametrize("button", ["_save", "_test"])
def test_stored_secrets_never_follow_a_new_address(connected, simulator, button):
    other = {"base_url": simulator.url.replace("127.0.0.1", "localhost"), button: ""}
    simulator.reset()
    assert "enter the key for the new server" in save(connected, **other)
    assert "Enter the headers again" in save(connected, key="sk-new", **other)
    assert not simulator.requests
    save(connected, key="sk-new", remove_headers=True, **other)
    assert stored() == ("sk-new", "")
    assert simulator.requests
    assert "planted" not in str([request.headers for request in simulator.requests])


def test_a_failed_test_saves_nothing_and_a_plain_save_is_remembered_as_failed(connected):
    text = save(connected, key="sk-planted-wrong", _test="")
    assert "Nothing was saved. The server refused this API key." in text
    assert stored()[0] == KEY
    assert "failed" not in connected.get(LIST).text
    save(connected, key="sk-planted-wrong")
    for address in ("/admin/", LIST, page_of()):
        assert "The server refused this API key." in connected.get(address).text
    assert "failed" not in save(connected, key=KEY)


@pytest.mark.parametrize(
    ("status", "kind", "body"),
    [
        (404, "text/html", b"<h1>Not found</h1>"),
        (200, "text/html", b"<h1>Welcome</h1>"),
        (404, "application/json", b'{"detail": "Not Found"}'),
        (200, "application/json", b'{"ok": true}'),
    ],
)
def test_a_web_server_that_is_no_api_fails_the_test(connected, simulator, status, kind, body):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{site.server_port}"
        try:
            text = save(connected, base_url=address, key="new", remove_headers=True, _test="")
        finally:
            site.shutdown()
    assert "Check the address" in text
    assert connections.current().endpoint.base_url == simulator.url


def test_an_older_tab_cannot_undo_a_newer_change(connected):
    page = page_of()
    older = values_on(connected, page)
    save(connected, name="Ours", is_enabled=False)
    assert "changed after you opened it" in submit(connected, page, older | {"typed_models": "x"})
    row = ConnectionSettings.objects.get()
    assert (row.name, row.is_enabled, row.typed_models) == ("Ours", False, "")


def test_a_second_click_on_save_is_no_conflict_and_adds_no_twin(connected, simulator):
    values = values_on(connected, page_of()) | {"name": "Ours"}
    assert all("was saved" in submit(connected, page_of(), values) for _ in range(2))
    for _ in range(2):
        save(connected, ADD, key="sk-second", base_url=simulator.url)
    assert ConnectionSettings.objects.count() == 2


def test_a_new_key_switches_the_simulator_off(admin, simulator):
    assert "replies are canned" in admin.post(LIST, {"simulator": ""}, follow=True).text
    assert "The simulator is now off." in save(admin, ADD, key=KEY, base_url=simulator.url)
    assert connections.current().endpoint.key == KEY


def test_another_connection_becomes_the_default_only_when_asked(connected, simulator):
    save(connected, ADD, key="sk-second", base_url=simulator.url)
    first, second = connections.available()
    assert (first.endpoint.key, second.name) == (KEY, f"{first.name} 2")
    connected.post(LIST, {"default": second.id})
    assert connections.current().id == second.id


def test_removing_a_connection_erases_its_secrets(connected):
    assert "Nobody can chat until" in save(connected, _remove="")
    assert stored() == ("", "")


def test_a_connection_from_the_environment_is_read_only(admin, simulator, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
    assert "none can be added here" in save(admin, key="sk-other", typed_models="llama")
    assert 'name="key"' not in admin.get(page_of()).text
    assert stored() == ("", "")
    assert connections.current().models[-1].id == "llama"
    assert admin.get(ADD).status_code == 403
    assert admin.post(LIST, {"simulator": ""}).status_code == 403
    assert admin.post(page_of(), {"_remove": ""}).status_code == 403


def test_a_gateway_gets_typed_models_and_loses_what_is_ticked(admin, simulator):
    simulator.no_models_api = True
    SiteSettings(pk=1, site_cap=10).save()
    typed = {"typed_models": "claude-opus-5-6, llama\r\nllama", "unsupported": ["caching"]}
    text = save(admin, ADD, key=KEY, base_url=simulator.url, **typed)
    assert "answered." in text
    assert "until it has a price: llama." in text
    opus, llama = connections.current().models
    assert llama.id == "llama"
    assert opus.has(Feature.IMAGES)
    assert not opus.has(Feature.CACHING)


def test_what_was_learnt_is_shown_until_it_expires_or_the_connection_is_tested(
    connected, monkeypatch
):
    def learn():
        connections.learn(connections.current(), "claude-opus-5-6", "max_tokens:4096")
        is_shown = "more than 4,096 tokens" in connected.get(page_of()).text
        assert is_shown == (connections.current().model("claude-opus-5-6").max_output == 4096)
        return is_shown

    assert learn()
    save(connected, _test="")
    assert not connections.current().learnt("claude-opus-5-6")
    monkeypatch.setattr(learning, "LEARNT_LIFETIME", timedelta(0))
    assert not learn()


def test_someone_who_may_only_view_changes_nothing(connected, client, owner):
    owner.is_staff = True
    owner.save()
    owner.user_permissions.add(Permission.objects.get(codename="view_connectionsettings"))
    client.force_login(owner)
    assert 'name="_save"' not in client.get(page_of()).text
    for address, button in [(page_of(), "_test"), (page_of(), "_remove"), (LIST, "simulator")]:
        assert client.post(address, {button: ""}).status_code == 403
    assert client.get(ADD).status_code == 403


def test_unreadable_secrets_are_kept_for_their_own_address_alone(connected, administrator):
    def stored_after(**changes):
        with override_settings(SECRET_KEY="another"):
            connected.force_login(administrator)
            assert "was saved" in save(connected, **changes)
        return stored()

    assert stored_after(name="Ours") == (KEY, f"X-Team: {HEADER}")
    elsewhere = f"{connections.current().endpoint.base_url}/other"
    assert stored_after(base_url=elsewhere, key="new") == ("", "")

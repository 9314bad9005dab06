from decimal import Decimal

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission
from django.test import override_settings
from django.urls import reverse

from chat import connection
from chat.admin.wording import CAUSES, FEATURES, REPAIRS
from chat.claude.catalog import Feature
from chat.claude.recovery.causes import Cause
from chat.claude.turns import Kind
from chat.models import SiteSettings

pytestmark = pytest.mark.django_db(transaction=True)

PAGE = reverse("admin:chat_sitesettings_changelist")
KEY, HEADER = "sk-planted-key-0123456789", "planted-header-0123456789"


def save(client, **changes):
    """Post what a browser would, after changing some fields."""
    shown = {field.name: field.value() for field in client.get(PAGE).context["form"]}
    values = {k: v for k, v in (shown | changes).items() if v is not None and v is not False}
    text = client.post(PAGE, values, follow=True).text
    assert "planted" not in text
    return text


@pytest.fixture
def connected(admin, simulator):
    text = save(admin, key=KEY, base_url=simulator.url, headers=f"X-Team: {HEADER}\r\n\r\n")
    assert "Connected. The server offers" in text
    return admin


def test_every_feature_cause_and_repair_has_plain_words():
    assert ({*FEATURES}, {*CAUSES}, {*REPAIRS}) == ({*Feature}, {*Cause}, {*Kind})


def test_the_page_works_before_there_is_a_row(admin):
    assert "Nobody can chat until" in admin.get(PAGE).text
    save(admin, system_prompt="One.\r\nTwo.", personal_cap="12.50", strip_thinking_on_error=True)
    site = SiteSettings.objects.get()
    assert (site.system_prompt, site.personal_cap) == ("One.\nTwo.", Decimal("12.50"))
    assert site.strip_thinking_on_error
    assert site.web_search


def test_secrets_are_sent_to_the_server_kept_and_never_shown(connected, simulator):
    assert simulator.requests[-1].headers["x-team"] == HEADER
    assert "Stored: X-Team." in save(connected, public_shares=True)
    site = SiteSettings.load()
    assert (site.api_key, site.extra_headers) == (KEY, f"X-Team: {HEADER}")
    assert "planted" not in str(list(LogEntry.objects.values()))


def test_a_form_with_an_error_asks_again_for_what_it_cannot_send_back(connected):
    text = save(connected, key="sk-planted-other", headers="A: planted", site_cap="-1")
    assert text.count("Enter it again") == 2
    assert SiteSettings.load().api_key == KEY


@pytest.mark.parametrize("headers", ["planted", "A: planted\na: b", "A: é", "Content-Length: 1"])
def test_a_bad_header_is_named_by_its_line(connected, headers):
    assert "Line " in save(connected, headers=headers)
    assert HEADER in SiteSettings.load().extra_headers


@pytest.mark.parametrize("button", ["_save", "_test"])
def test_stored_secrets_never_follow_a_new_address(connected, simulator, button):
    other = {"base_url": simulator.url + "/other", button: ""}
    simulator.reset()
    assert "enter the key for the new server" in save(connected, **other)
    assert "Enter the headers again" in save(connected, key="sk-new", **other)
    assert not simulator.requests
    save(connected, key="sk-new", remove_headers=True, **other)
    site = SiteSettings.load()
    assert (site.base_url, site.api_key, site.extra_headers) == (other["base_url"], "sk-new", "")
    assert simulator.requests
    assert "planted" not in str([request.headers for request in simulator.requests])


def test_a_failed_test_saves_nothing_and_a_plain_save_warns(connected):
    text = save(connected, key="sk-planted-wrong", _test="")
    assert "The test failed, so nothing was saved. The server refused this API key." in text
    assert SiteSettings.load().api_key == KEY
    assert "The new connection does not work." in save(connected, key="sk-planted-wrong")


def test_a_new_key_switches_the_simulator_off(admin, simulator):
    SiteSettings.objects.create(pk=1, use_simulator=True)
    assert "replies are canned" in admin.get(PAGE).text
    assert "The simulator is now off." in save(admin, key=KEY, base_url=simulator.url)
    assert connection.current().source == "site"


def test_the_key_can_be_removed(connected):
    assert "Nobody can chat until" in save(connected, remove_key=True)


def test_a_connection_from_the_environment_is_read_only(admin, simulator, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
    text = save(admin, key="sk-other", use_simulator=True, default_model="claude-sonnet-5-6")
    assert "read-only here" in text
    assert 'name="key"' not in text
    site = SiteSettings.objects.get()
    assert (site.api_key, site.use_simulator) == ("", False)
    assert site.default_model == "claude-sonnet-5-6"


def test_a_gateway_gets_typed_models_and_loses_what_it_lacks(admin, simulator):
    simulator.no_models_api = True
    typed = "llama, claude-opus-5-6\r\nllama"
    text = save(admin, key=KEY, base_url=simulator.url, typed_models=typed, lacks=["caching"])
    assert "lists no models" in text
    llama, opus = connection.current().models
    assert llama.id == "llama"
    assert opus.has(Feature.IMAGES)
    assert not opus.has(Feature.CACHING)
    assert "until it has a price: llama." in save(admin, site_cap="10")


def test_the_default_model_must_be_allowed(connected):
    choice = {"default_model": "claude-sonnet-5-6", "allowed_models": ["claude-opus-5-6"]}
    assert "Tick this model as allowed too" in save(connected, **choice)


def test_an_allowed_model_that_has_gone_is_not_dropped_unasked(connected):
    SiteSettings.objects.update(allowed_models=["claude-gone"])
    assert "offers none of the allowed models" in save(connected)
    assert SiteSettings.load().allowed_models == ["claude-gone"]


def test_someone_who_may_only_view_cannot_save_or_test(client, owner):
    owner.is_staff = True
    owner.save()
    owner.user_permissions.add(Permission.objects.get(codename="view_sitesettings"))
    client.force_login(owner)
    assert 'name="_save"' not in client.get(PAGE).text
    assert client.post(PAGE, {"_test": ""}).status_code == 403


def test_unreadable_secrets_are_kept_for_their_own_address_alone(connected, administrator):
    def stored_after(**changes):
        with override_settings(SECRET_KEY="another"):
            connected.force_login(administrator)
            assert "were saved" in save(connected, **changes)
        return SiteSettings.objects.values_list("api_key", "extra_headers").get()

    assert stored_after(public_shares=True) == (KEY, f"X-Team: {HEADER}")
    assert stored_after(base_url=f"{SiteSettings.load().base_url}/other", key="new") == ("", "")

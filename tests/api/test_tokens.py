import io
import re

import httpx
import pytest
from django.contrib.auth.hashers import make_password
from django.core import serializers
from django.core.management import CommandError, call_command
from django.test import Client
from playwright.sync_api import expect

from chat.actions.accounts import set_active
from chat.models import Token
from tests.api.helpers import Agent, hello, link_in, stuck
from tests.connections.clouds import connect
from tests.support.environment import PASSWORD


def works(agent):
    return agent.request("GET", "/v1/models").status_code == 200


def test_a_token_is_shown_once_and_stored_hashed(agent):
    shown = agent.browser.post("/settings/tokens/", {"name": "Desk"}, follow=True)
    agent.secret = re.search(r"tm-[\w-]{43}", shown.content.decode())[0]
    assert agent.secret not in agent.browser.get(shown.request["PATH_INFO"]).content.decode()
    assert agent.secret not in serializers.serialize("json", Token.objects.all())
    assert works(agent)
    agent.browser.post(shown.request["PATH_INFO"] + "revoke/")
    assert agent.post(hello()).json()["error"]["type"] == "authentication_error"


def test_members_have_tokens_only_while_the_administrator_allows_it(agent, site, administrator):
    theirs = Agent(agent.app, administrator)
    site.member_tokens = False
    site.save()
    assert agent.browser.post("/settings/tokens/", {"name": "Desk"}).status_code == 400
    with pytest.raises(CommandError, match="Only administrators"):
        call_command("create_token", user="owner")
    assert works(theirs)
    administrator.is_superuser = False
    administrator.save()
    site.member_tokens = True
    site.save()
    assert not works(agent)
    assert not works(theirs)


def test_tokens_end_with_deactivation(agent):
    set_active(agent.user, False)
    set_active(agent.user, True)
    assert not works(agent)


def test_tokens_end_with_a_new_password_but_not_with_a_better_hash(agent, settings):
    hashers = ["MD5PasswordHasher", "ScryptPasswordHasher"]
    settings.PASSWORD_HASHERS = [f"django.contrib.auth.hashers.{name}" for name in hashers]
    agent.user.password = make_password(PASSWORD, hasher="scrypt")
    assert agent.user.check_password(PASSWORD)
    assert agent.user.password.startswith("md5")
    assert works(agent)
    agent.user.set_password("something else entirely")
    agent.user.save()
    assert not works(agent)


def test_cookies_do_not_work_here_and_tokens_work_nowhere_else(agent):
    cookie = f"sessionid={agent.browser.cookies['sessionid'].value}"
    assert agent.post(hello(), {"x-api-key": "", "cookie": cookie}).status_code == 401
    headers = {"x-api-key": agent.secret, "authorization": f"Bearer {agent.secret}"}
    assert "/login/" in Client().get("/repairs/", headers=headers)["Location"]
    assert agent.post(hello(), headers | {"x-api-key": "some-other-key"}).status_code == 200


def test_the_command_prints_only_a_token_that_stays_on_its_connection(
    app, site, owner, monkeypatch
):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    connect("anthropic", app.simulator)
    cloud, agent = connect("foundry", app.simulator), Agent(app, owner)
    call_command("create_token", user="owner", connection="foundry", stdout=(out := io.StringIO()))
    agent.secret = out.getvalue().removesuffix("\n")
    assert agent.post(hello()).status_code == 200
    cloud.is_enabled = False
    cloud.save()
    assert agent.post(hello()).status_code == 403
    assert [sent.path for sent in app.sent] == ["/foundry/anthropic/v1/messages"]


def test_from_the_settings_page_to_a_mended_conversation(server, new_page):
    page = new_page(server.create_user(administrator=True))
    page.goto(f"{server.url}/settings/")
    page.get_by_role("link", name="Tokens").click()
    page.get_by_label("Name", exact=True).fill("OpenCode on my laptop")
    page.get_by_role("button", name="Make token").dblclick()
    headers = {"x-api-key": page.locator("#secret").inner_text()}
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name=re.compile("Copied|Selected"))).to_be_visible()

    with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as client:
        page.goto(link_in(client.post("/v1/messages", json=stuck())))
        page.get_by_role("alert").get_by_role("button", name="without thinking blocks").click()
        expect(page.get_by_role("note")).to_contain_text("send again")
        assert client.post("/v1/messages", json=stuck()).status_code == 200
    page.get_by_role("link", name="All repairs").click()
    expect(page.get_by_role("main")).to_contain_text("Left out 2 thinking blocks.")
    page.get_by_role("link", name="tokens").click()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)

"""From pasting an address to a finished loop, with what people and machines do in between."""

import pytest
from playwright.sync_api import expect

from chat.models import ConnectionSettings
from tests.browser.chat_page import LOST_CONNECTION, PHONE, ChatPage, assert_accessible
from tests.support.waiting import wait_until
from tests.tools.mcp.test_calls import png

pytestmark = pytest.mark.services


@pytest.fixture
def site(start_server, simulator):
    """Its connection is a stored one, so the admin's page takes addresses on this machine."""
    server, url = start_server(connected=False), simulator.url
    server.call(lambda: ConnectionSettings.objects.create(api_key="made-up", base_url=url).pk)
    return server


def add(admin, wiki):
    admin.goto("/admin/chat/mcpserver/add/")
    admin.get_by_label("Name").fill("wiki")
    admin.get_by_label("Address").fill(wiki.url)
    admin.get_by_role("button", name="Save", exact=True).click()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_approval_outlasts_tabs_reloads_and_restarts(site, new_page, start_wiki, problems):
    for pattern in LOST_CONNECTION:
        problems.expect(pattern)
    wiki = start_wiki()
    wiki.answers["edit"] = {"content": [{"type": "text", "text": "Saved."}, png((600, 200))]}
    admin = new_page(site.create_user(administrator=True), server=site)
    add(admin, wiki)
    admin.get_by_role("radiogroup", name="hang").get_by_label("Allow").check()
    admin.get_by_role("button", name="Save", exact=True).click()
    expect(admin.get_by_text("1 Allow, 2 Ask, 0 Block")).to_be_visible()

    chat = ChatPage(new_page(server=site))
    chat.switch_tool("wiki")
    chat.ask('Call edit {"text": "<b>Darn</b> the heel"}')
    expect(chat.reply).to_contain_text('"text": "<b>Darn</b> the heel"')
    assert_accessible(chat.page)
    chat.assert_same_after_reload()
    phone = ChatPage(new_page(chat.page.user, server=site, **PHONE), chat.page.url)
    assert fits(phone.page)
    site.restart()

    phone.button("Always allow").dblclick()
    expect(chat.reply).to_contain_text("Saved.", timeout=30_000)
    expect(chat.reply.get_by_role("img", name="image.png")).to_be_visible()
    expect(chat.button("Deny")).to_have_count(0)
    assert len(wiki.ran) == 1
    phone.assert_healthy()

    chat.send("Call hang")
    wait_until(lambda: len(wiki.ran) == 2)
    expect(chat.reply).to_contain_text("Using")
    site.kill()
    site.start()
    expect(chat.reply).to_contain_text("may have run", timeout=30_000)
    chat.reply.get_by_role("button", name="Retry").last.click()
    expect(chat.reply).to_contain_text("Check before you call it again")
    assert len(wiki.ran) == 2

    phone.page.goto("/settings/tools/")
    assert fits(phone.page)
    phone.button("Withdraw wiki · edit").click()
    chat.ask("Call edit")
    chat.button("Deny").click()
    expect(chat.reply).to_contain_text("denied")


def test_reconnect_leads_through_the_provider_and_back_to_the_reply(site, new_page, start_wiki):
    wiki = start_wiki(oauth=True)
    admin = new_page(site.create_user(administrator=True), server=site, **PHONE)
    add(admin, wiki)
    admin.get_by_role("link", name="Sign in to list its tools").click()
    admin.get_by_label("Set every tool to").select_option("Allow")
    assert fits(admin)
    admin.get_by_role("button", name="Save", exact=True).click()

    wiki.provider.person = "bea"
    chat = ChatPage(new_page(server=site))
    chat.switch_tool("wiki")
    chat.ask("Call search")
    chat.page.get_by_role("link", name="Reconnect").click()
    expect(chat.reply).to_contain_text("Ran search for bea.")
    expect(chat.replies).to_have_count(1)
    chat.page.goto("/settings/tools/")
    assert_accessible(chat.page)
    chat.button("Sign out of wiki").click()
    expect(chat.text("Not signed in")).to_be_visible()

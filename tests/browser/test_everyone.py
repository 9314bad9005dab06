"""Screen readers, both themes, small screens and home screens."""

from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from chat.models import Project, Share
from chat.simulator import Fault, Script
from tests.browser.chat_page import PHONE, ChatPage, assert_accessible, release, stored_conversation

PAGES = {
    "own": "/settings/ /search/?q=answer /projects/ /prompts/ /archived/ /import/ /nowhere/",
    "account": "/accounts/password/change/ /accounts/2fa/ /accounts/delete/ /accounts/logout/",
}


def assert_fits(page):
    boxes = "[document.documentElement, ...document.querySelectorAll('.scroller, .bar, .dock')]"
    assert page.evaluate(f"{boxes}.map((e) => e.scrollWidth <= e.clientWidth).every(Boolean)")
    assert page.evaluate("innerWidth") == 360, page.url


def test_the_chat_is_accessible_empty_streaming_stopped_failed_and_compacted(chat, simulator):
    page = chat.page
    assert_accessible(page)
    chat.switch_tool("Web search")
    chat.ask("search for darning")
    simulator.script(Script(hold_after="mid_text"))
    chat.send("A markdown table")
    chat.send("Queued behind it")
    expect(chat.text("Queued").last).to_have_text("QueuedCancel")
    expect(chat.reply.get_by_role("table")).to_be_visible()
    assert_accessible(page)
    chat.button("Cancel").click()
    chat.button("Stop").click()
    expect(chat.button("Continue")).to_be_visible()
    assert_accessible(page)
    chat.choose("Compact")
    expect(chat.note).to_be_visible()
    chat.wait()
    simulator.script(Fault(401))
    chat.ask("This one fails")
    chat.button("Edit").last.click()
    assert_accessible(page)


def test_menus_dialogs_and_the_artifact_panel_are_accessible(chat):
    page = chat.page
    chat.ask("An html page")
    chat.button("Open preview").click()
    chat.button("Source").click()
    chat.button("Conversation menu").click()
    assert_accessible(page)
    page.keyboard.press("Escape")
    chat.button("Tools: 1").click()
    assert_accessible(page)
    page.keyboard.press("Escape")
    for item in ("What Claude sees", "Instructions", "Rename"):
        chat.choose(item)
        expect(page.get_by_role("dialog")).to_be_visible()
        assert_accessible(page)
        page.keyboard.press("Escape")
    chat.button("Keyboard shortcuts").click()
    assert_accessible(page)


@pytest.mark.parametrize("kind", PAGES)
def test_every_other_page_is_accessible_and_fits_a_phone(new_page, server, problems, kind):
    problems.expect("404.*/nowhere/")
    page = new_page(**PHONE)
    stored_conversation(server, page.user)
    for address in PAGES[kind].split():
        page.goto(address)
        assert_accessible(page)
        assert_fits(page)


def test_the_pages_of_a_project_a_share_and_signing_in_are_accessible(page, server):
    project = server.call(
        lambda me: Project.objects.create(owner_id=me, name="Quilt").get_absolute_url(),
        page.user.id,
    )
    page.goto(project)
    assert_accessible(page)
    page.goto(f"{stored_conversation(server, page.user)}share/")
    with page.expect_navigation():
        page.get_by_role("main").get_by_role("button", name="link").click()
    assert_accessible(page)
    token = server.call(lambda me: Share.objects.get(conversation__owner=me).token, page.user.id)
    page.context.clear_cookies()
    for address in (f"/s/{token}/", "/accounts/login/", "/accounts/password/reset/"):
        assert page.goto(address).ok
        assert_accessible(page)


def test_every_page_that_the_admin_index_leads_to_is_accessible(new_page, server):
    page = new_page(server.administrator)
    page.goto("/admin/")
    assert_accessible(page)
    links = page.locator("#content a[href^='/admin/']")
    addresses = set(links.evaluate_all("(links) => links.map((link) => link.pathname)"))
    assert len(addresses) > 3
    for address in sorted(addresses):
        page.goto(address)
        assert_accessible(page)


def test_a_phone_fits_wide_replies_and_has_the_sidebar_as_a_drawer(phone):
    phone.ask("A markdown table " + "unbroken" * 30)
    assert_fits(phone.page)
    expect(phone.sidebar).to_be_hidden()
    phone.button("Show sidebar").tap()
    expect(phone.sidebar.get_by_role("listitem")).to_be_visible()
    assert_accessible(phone.page)
    phone.page.touchscreen.tap(350, 400)
    expect(phone.sidebar).to_be_hidden()
    expect(phone.button("Show sidebar")).to_be_focused()


def test_a_screen_reader_hears_the_finished_reply_once(page, simulator):
    page.add_init_script("heard = []; Element.prototype.ariaNotify = (text) => heard.push(text)")
    simulator.script(Script(text="The whole answer.", hold_after="mid_text"))
    chat = ChatPage(page)
    chat.send("Hello")
    expect(chat.reply).to_contain_text("The")
    assert page.evaluate("heard") == []
    release(simulator)
    chat.wait()
    assert [text.strip() for text in page.evaluate("heard")] == ["The whole answer."]


def test_the_theme_follows_the_system_until_it_is_overridden(new_page):
    page = new_page(color_scheme="dark")
    page.goto("/settings/")
    expect(page.locator("body")).to_have_css("background-color", "rgb(28, 29, 31)")
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.get_by_label("Theme").select_option("light")
    page.goto("/")
    expect(page.locator("body")).to_have_css("background-color", "rgb(252, 251, 249)")


def test_the_manifest_lets_a_phone_install_the_app(chat):
    page = chat.page
    address = page.locator("link[rel=manifest]").evaluate("(link) => link.href")
    manifest = page.request.get(address).json()
    assert (manifest["display"], manifest["start_url"]) == ("standalone", "/")
    assert {"192x192", "512x512"} <= {icon["sizes"] for icon in manifest["icons"]}
    assert all(page.request.get(urljoin(address, icon["src"])).ok for icon in manifest["icons"])

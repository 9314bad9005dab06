from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.auth.models import User
from playwright.sync_api import expect

from chat import usage
from chat.actions.connections import use_simulator
from chat.models import Conversation, McpServer, Message, Preferences, Repair
from tests.support.mcp_server import Wiki
from tests.usage.calls import pay

PAGES = [
    "",
    "chat/sitesettings/",
    "chat/connectionsettings/",
    "chat/connectionsettings/add/",
    "chat/charge/",
    "chat/price/",
    "chat/price/add/",
    "chat/mcpserver/",
    "chat/mcpserver/1/change/",
    "chat/repair/",
    "chat/errorrecord/",
]


def make_some_use(mcp_url):
    user = User.objects.get()
    use_simulator()
    pay(user)
    pay(user, model="llama")
    usage.record_error(user_id=user.pk, model_id="llama", cause="key", request_id="req_" + "1" * 24)
    conversation = Conversation.objects.create(owner=user)
    message = Message.objects.create(conversation=conversation, position=0, role="assistant")
    Repair.objects.create(message=message, kind="thinking", details={}, request_id="2" * 28)
    McpServer.objects.create(name="wiki", url=mcp_url)


@pytest.fixture(scope="module")
def used_site(make_server):
    with make_server(connected=False) as server, Wiki().running() as wiki:
        server.administrator = server.create_user(administrator=True)
        server.call(make_some_use, wiki.url)
        yield server


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1200, "light")])
def test_every_page_fits_is_accessible_and_names_the_simulator(used_site, new_page, width, scheme):
    screen = {"viewport": {"width": width, "height": 800}, "color_scheme": scheme}
    page = new_page(used_site.administrator, server=used_site, **screen)
    for path in PAGES:
        page.goto(f"/admin/{path}")
        expect(page.get_by_role("complementary", name="Simulator")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        # Preloading would have axe itself add a style, which the policy forbids.
        found = Axe().run(page, options={"preload": False}).response["violations"]
        assert [(path, v["id"]) for v in found if v["impact"] in ("serious", "critical")] == []


def test_a_persons_theme_wins_over_the_systems(used_site, new_page):
    person = used_site.create_user(administrator=True)
    used_site.call(lambda: Preferences.objects.create(user_id=person.id, theme="dark"))
    page = new_page(person, server=used_site, color_scheme="light")
    page.goto("/admin/")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_the_csv_downloads(used_site, new_page):
    page = new_page(used_site.administrator, server=used_site)
    page.goto("/admin/chat/charge/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.suggested_filename.startswith("simulated-usage-")
    assert len(Path(download.value.path()).read_text("utf-8-sig").splitlines()) == 3


def test_an_administrator_tries_the_simulator_and_then_a_key(start_server, simulator, new_page):
    server = start_server(connected=False)
    page = new_page(server.create_user(administrator=True), server=server)
    page.goto("/admin/chat/connectionsettings/")
    page.get_by_role("button", name="Use the simulator").click()
    page.get_by_role("link", name="Add an API key").click()

    page.get_by_label("Base URL").fill(simulator.url)
    page.get_by_label("API key").fill("sk-wrong")
    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_text("The server refused this API key.")).to_be_visible()
    expect(page.get_by_label("API key")).to_have_value("")

    page.get_by_label("API key").fill("sk-right")
    page.get_by_role("button", name="Test connection").click()
    expect(
        page.get_by_text(f"Replies come from {simulator.url.removeprefix('http://')}")
    ).to_be_visible()
    expect(page.get_by_role("complementary", name="Simulator")).to_have_count(0)

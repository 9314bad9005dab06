import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from chat.simulator import KEY
from tests.support.environment import PASSWORD

A_CONVERSATION = """
    from chat import tree

    chat = Conversation.objects.create(owner_id=owner, title="Tides")
    asked = tree.add(chat, None, role="user", blocks=[{"type": "text", "text": "Why tides?"}])
    answer = [{"type": "text", "text": "The moon."}]
    chat.leaf = tree.add(chat, asked, role="assistant", blocks=answer)
    chat.save()
    result = chat.pk
"""


def assert_accessible(page):
    # Preloading copies imported style sheets into the page, which its security policy refuses.
    violations = Axe().run(page, options={"preload": False}).response["violations"]
    grave = [v for v in violations if v["impact"] in ("serious", "critical")]
    assert [(page.url, v["id"], v["nodes"][0]["html"]) for v in grave] == []


def test_the_first_run_goes_from_the_printed_link_to_a_working_key(
    start_server, new_page, simulator
):
    server = start_server(connected=False)
    page = new_page(False, server=server)
    page.goto(re.search(r"http://\S+/accounts/join/\S+", server.log)[0])
    assert_accessible(page)
    page.get_by_label("Username").fill("first")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Type it again").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()

    page.get_by_text("Use another server").click()
    page.get_by_label("Base URL").fill(simulator.url)
    page.get_by_label("API key").fill("wrong")
    page.get_by_role("button", name="Check and save").click()
    expect(page.get_by_role("alert")).to_contain_text("refused this API key")
    assert_accessible(page)

    page.get_by_label("API key").fill(KEY)
    page.get_by_role("button", name="Check and save").click()
    expect(page.get_by_role("heading", name="The key works")).to_be_visible()


def test_the_sign_in_fields_go_by_their_names(server, new_page):
    account, page = server.create_user(), new_page(False)
    page.goto("/settings/")
    assert_accessible(page)
    page.get_by_label("Username").fill(account.username)
    page.get_by_label("Password").fill(account.password)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Settings")).to_be_visible()


def test_settings_are_saved_as_they_change(page):
    page.goto("/settings/")
    box, saved = page.get_by_label("Strip thinking on error"), page.get_by_text("Saved", exact=True)
    expect(box).to_have_accessible_description(
        "Automatically retry without thinking blocks when the API rejects modified thinking content"
    )
    expect(box).not_to_be_checked()
    box.check()
    expect(saved).to_be_visible()
    page.reload()
    expect(box).to_be_checked()
    page.get_by_role("button", name="Use the site’s default (off)").click()
    expect(box).not_to_be_checked()

    with page.expect_response("**/settings/"):
        page.get_by_label("Theme").select_option("Dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    with page.expect_response("**/settings/"):
        page.get_by_label("Personal instructions").fill("Be brief.")
        page.get_by_label("Personal instructions").blur()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(page.get_by_label("Personal instructions")).to_have_value("Be brief.")
    assert_accessible(page)


def test_a_setting_that_could_not_be_saved_says_so_and_goes_back(page, problems):
    problems.expect("ERR_FAILED")
    page.goto("/settings/")
    page.route("**/settings/", lambda route: route.abort())
    page.get_by_label("Strip thinking on error").click()
    expect(page.get_by_text("Not saved")).to_be_visible()
    expect(page.get_by_label("Strip thinking on error")).not_to_be_checked()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_link_is_made_copied_read_and_revoked(server, new_page, problems, scheme):
    problems.expect("404")
    phone = {"color_scheme": scheme, "viewport": {"width": 360, "height": 740}}
    page, reader = new_page(permissions=["clipboard-read"], **phone), new_page(**phone)
    page.goto(f"/c/{server.run(A_CONVERSATION, owner=page.user.id)}/share/")
    page.get_by_role("button", name="Create link").click()
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert_accessible(page)

    reader.goto(page.evaluate("navigator.clipboard.readText()"))
    expect(reader.get_by_role("article")).to_have_text(["Why tides?", "The moon."])
    assert_accessible(reader)

    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("That link no longer works.")).to_be_visible()
    assert reader.reload().status == 404


def open_chat(page):
    with page.expect_websocket() as opening:
        page.goto("/")
    opening.value.wait_for_event("framereceived")


def test_signing_out_in_one_tab_ends_the_others_at_once(page):
    open_chat(page)
    other = page.context.new_page()
    other.goto("/settings/")
    other.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(re.compile("/accounts/login/"))


def test_deactivation_ends_an_open_page_at_once(server, page, new_page):
    open_chat(page)
    admin = new_page(server.administrator)
    admin.goto(f"/admin/auth/user/{page.user.id}/change/")
    assert_accessible(admin)
    admin.get_by_label("Active").uncheck()
    admin.get_by_role("button", name="Save", exact=True).click()
    expect(page).to_have_url(re.compile("/accounts/login/"))


def test_a_new_password_ends_open_pages_on_other_devices(server, page, new_page):
    open_chat(page)
    here = new_page(server.sign_in(page.user.username))
    here.goto("/accounts/password/change/")
    here.get_by_label("Current password").fill(PASSWORD)
    here.get_by_label("New password").fill("a wholly new phrase")
    here.get_by_label("Type it again").fill("a wholly new phrase")
    here.get_by_role("button", name="Change password").click()
    expect(here.get_by_text("Your password has been changed.")).to_be_visible()
    expect(page).to_have_url(re.compile("/accounts/login/"))

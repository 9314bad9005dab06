import re

from playwright.sync_api import expect

from chat.models import Preferences
from chat.simulator import KEY
from tests.browser.chat_page import (
    PHONE,
    ChatPage,
    assert_accessible,
    before_its_script,
    stop_the_clock,
    stored_conversation,
)
from tests.support.environment import PASSWORD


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
    stop_the_clock(page)
    box.check()
    expect(saved).to_be_visible()
    page.reload()
    expect(box).to_be_checked()
    with page.expect_navigation():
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


def wait_until_saved(server, user, **values):
    server.wait_until(lambda: Preferences.objects.filter(user=user.id, **values).exists())


def test_a_setting_changed_before_the_script_arrives_is_saved(page, server):
    with before_its_script(page, "/settings/", "settings"):
        page.get_by_label("Strip thinking on error").check()
    wait_until_saved(server, page.user, strip_thinking_on_error=True)


def test_instructions_are_saved_when_the_page_is_left_in_mid_sentence(page, server):
    page.goto("/settings/")
    page.get_by_label("Personal instructions").fill("Be brief, and")
    page.goto("/")
    wait_until_saved(server, page.user, instructions="Be brief, and")


def test_a_setting_that_could_not_be_saved_says_so_and_goes_back(page, problems):
    problems.expect("ERR_FAILED")
    page.goto("/settings/")
    page.route("**/settings/", lambda route: route.abort())
    page.get_by_label("Strip thinking on error").click()
    expect(page.get_by_text("Not saved")).to_be_visible()
    expect(page.get_by_label("Strip thinking on error")).not_to_be_checked()


def test_a_link_is_made_copied_read_and_revoked(server, new_page, problems):
    problems.expect("404")
    page, reader = new_page(permissions=["clipboard-read"], **PHONE), new_page(**PHONE)
    page.goto(f"{stored_conversation(server, page.user)}share/")
    with page.expect_navigation():
        page.get_by_role("button", name="Create link").click()
    assert_accessible(page)
    stop_the_clock(page)
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()

    reader.goto(page.evaluate("navigator.clipboard.readText()"))
    expect(reader.get_by_role("article")).to_have_text(["Question 0.", "Answer 0."])
    assert_accessible(reader)

    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("That link no longer works.")).to_be_visible()
    assert reader.reload().status == 404


def test_signing_out_in_one_tab_ends_the_others_at_once(page):
    ChatPage(page).ask("Hello")
    other = page.context.new_page()
    other.goto("/settings/")
    other.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(re.compile("/accounts/login/"))


def test_deactivation_ends_an_open_page_at_once(server, page, new_page):
    ChatPage(page).ask("Hello")
    admin = new_page(server.administrator)
    admin.goto(f"/admin/auth/user/{page.user.id}/change/")
    assert_accessible(admin)
    admin.get_by_label("Active").uncheck()
    admin.get_by_role("button", name="Save", exact=True).click()
    expect(page).to_have_url(re.compile("/accounts/login/"))


def test_a_new_password_ends_open_pages_on_other_devices(server, page, new_page):
    ChatPage(page).ask("Hello")
    here = new_page(server.sign_in(page.user.username))
    here.goto("/accounts/password/change/")
    here.get_by_label("Current password").fill(PASSWORD)
    here.get_by_label("New password").fill("a wholly new phrase")
    here.get_by_label("Type it again").fill("a wholly new phrase")
    here.get_by_role("button", name="Change password").click()
    expect(here.get_by_text("Your password has been changed.")).to_be_visible()
    expect(page).to_have_url(re.compile("/accounts/login/"))

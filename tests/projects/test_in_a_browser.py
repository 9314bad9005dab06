"""A project's page as a place to work."""

import re

import pytest
from playwright.sync_api import expect

from chat.models import Project
from tests.browser.chat_page import ChatPage, assert_accessible, stored_conversation


@pytest.fixture
def address(page, server):
    me = page.user.id
    return server.call(lambda: Project.objects.create(owner_id=me, name="Shop").get_absolute_url())


def test_a_folder_is_added_asked_about_filtered_and_removed(page, address, tmp_path):
    folder = tmp_path / "papers"
    (folder / "old").mkdir(parents=True)
    (folder / "almanac.txt").write_text("Rain, and then more rain.\n\n" * 13_000)
    (folder / "lease.txt").write_text("The rent is due in May.")
    (folder / ".env").write_text("KEY=1")
    for number in range(3):
        (folder / "old" / f"{number}.txt").write_text(f"Draft {number}")
    page.goto(address)
    files = page.get_by_role("region", name="Files")
    files.get_by_label("Add a folder").set_input_files(folder)
    expect(files.get_by_role("link")).to_have_count(5)
    expect(files).to_contain_text("papers/.env was not added")
    expect(files).to_contain_text(re.compile(r"searches and reads.*cost \$0\.\d\d", re.DOTALL))
    expect(files.get_by_role("progressbar")).to_have_count(0)

    files.get_by_label("Filter files").fill("old/")
    expect(files.get_by_role("link")).to_have_count(3)
    files.get_by_label("Select all").check()
    assert_accessible(page)
    page.once("dialog", lambda dialog: dialog.accept())
    files.get_by_role("button", name="Remove", exact=True).click()
    expect(files).to_contain_text("No file’s name contains that.")

    ChatPage(page, None).ask("When is the rent due?")
    expect(files).to_be_hidden()
    expect(page.get_by_text("Read 1 of the project’s 2 files")).to_be_visible()
    with page.expect_popup() as opened:
        page.locator(".sources").get_by_role("link", name="papers/lease.txt").click()
    expect(opened.value.locator("#found")).to_have_text("The rent is due in May.")


def test_a_project_is_shared_and_a_chat_moves_to_it(page, new_page, server, address):
    guest = new_page()
    page.goto(address)
    page.get_by_role("button", name="Share").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("stays with that conversation’s owner")
    dialog.get_by_label("Username").fill(guest.user.username)
    dialog.get_by_role("button", name="Add").click()
    expect(dialog.get_by_role("listitem")).to_contain_text(guest.user.username)
    assert_accessible(page)

    chat = ChatPage(guest, stored_conversation(server, guest.user))
    chat.choose("Move to project")
    guest.get_by_role("button", name="Move", exact=True).click()
    guest.get_by_role("navigation").get_by_role("link", name="Shop").click()
    expect(guest.get_by_role("region", name="Conversations")).to_contain_text("Stored")

    dialog.get_by_role("button", name="Stop sharing").click()
    expect(dialog.get_by_role("listitem")).to_have_count(0)
    assert guest.request.get(address).status == 404

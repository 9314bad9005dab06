"""The import page on a real server, whose imports run in a child process."""

import json
import zipfile

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.imports.helpers import SAMPLES, STUCK, sample

PHONE = {"viewport": {"width": 360, "height": 740}}
PATIENCE = 90_000


def upload(page, files):
    page.goto("/import/")
    page.get_by_label("Export file").set_input_files(files)
    page.get_by_role("button", name="Import", exact=True).click()


def named(name, content):
    return {"name": name, "mimeType": "", "buffer": content}


def wait_for_heading(page, words):
    expect(page.get_by_role("heading", name=words)).to_be_visible(timeout=PATIENCE)


def open_imported(page):
    wait_for_heading(page, "Finished importing")
    page.get_by_role("main").get_by_role("list", name="Conversations").get_by_role("link").click()


def assert_accessible(page):
    found = Axe().run(page, options={"preload": False}).response["violations"]
    assert [v["id"] for v in found if v["impact"] in ("serious", "critical")] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("name", STUCK)
def test_a_stuck_session_is_answered_at_the_first_attempt(page, simulator, name):
    upload(page, SAMPLES / name)
    open_imported(page)
    box = page.get_by_role("textbox", name="Message", exact=True)
    box.fill("Are you there?")
    box.press("Enter")
    expect(page.locator("article").last).to_contain_text("Are you there?")
    expect(page.locator("article.reply.done").last).to_contain_text("Are you there?")
    expect(page.get_by_role("note").filter(has_text="thinking is not sent")).to_be_visible()
    sent = [r for r in simulator.requests if r.path == "/v1/messages" and not r.side]
    assert [request.status for request in sent] == [200]


def test_the_report_survives_a_reload_and_the_upload_does_not(new_page, server):
    page = new_page(**PHONE)
    upload(page, [SAMPLES / "claude-ai.zip", SAMPLES / "librechat.json"])
    wait_for_heading(page, "Finished importing")
    page.reload()
    expect(page.get_by_role("main")).to_contain_text("Imported 3 new conversations, 13 messages")
    expect(page.get_by_role("main")).to_contain_text("mug.png")
    assert_accessible(page)
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("heading", name="Finished importing")).to_have_count(0)
    assert not list(server.data_dir.glob("imports/*/*/claude-ai.zip"))


def test_an_account_is_picked_without_uploading_again(page):
    mugs, glaze, _ = sample("claude-ai.json")
    team = json.dumps([mugs, glaze | {"account": {"uuid": "potter"}}]).encode()
    upload(page, named("team.json", team))
    wait_for_heading(page, "Whose chats?")
    assert_accessible(page)
    page.get_by_label("Account", exact=True).select_option("potter")
    page.get_by_role("button", name="Import this account").click()
    wait_for_heading(page, "Finished importing")
    expect(page.get_by_role("link", name="Glaze name")).to_have_count(2)  # Also in the sidebar.
    expect(page.get_by_role("link", name="Cracked mugs")).to_have_count(0)


def test_a_file_in_no_known_format_is_explained(page):
    upload(page, named("<b>notes.json", b'{"shopping": []}'))
    wait_for_heading(page, "<b>notes.json could not be imported")
    expect(page.get_by_role("alert")).to_contain_text("No conversations were found")


def test_a_file_over_the_limit_is_never_sent(page, tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(201 * 2**20)
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    upload(page, tmp_path / "huge.json")
    expect(page.get_by_role("alert")).to_contain_text("201 MB, and the limit here is 200 MB")
    assert not posts


@pytest.mark.services
def test_a_file_that_swells_in_memory_is_stopped_and_explained(page, tmp_path):
    (tmp_path / "hollow.json").write_bytes(b'{"a": [' + b"[]," * 20_000_000 + b"[]]}")
    upload(page, tmp_path / "hollow.json")
    wait_for_heading(page, "hollow.json could not be imported")
    expect(page.get_by_role("alert")).to_contain_text("needs more memory")


def test_exports_download_and_the_page_stands_alone(new_page, tmp_path):
    page = new_page(**PHONE)
    upload(page, SAMPLES / "claude-code.jsonl")
    open_imported(page)
    expect(page.locator("article")).to_have_count(7)
    assert_accessible(page)
    (tmp_path / "all.zip").write_bytes(page.request.get("/export/").body())
    assert zipfile.ZipFile(tmp_path / "all.zip").testzip() is None
    (tmp_path / "chat.html").write_bytes(page.request.get(f"{page.url}export.html").body())
    page.context.set_offline(True)
    page.goto((tmp_path / "chat.html").as_uri())
    expect(page.locator("article")).to_have_count(7)
    assert page.get_by_role("img").evaluate("image => image.naturalWidth") == 1
    assert_accessible(page)

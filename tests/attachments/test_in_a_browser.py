"""Folders, the limit on files, and the panel beside the chat."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from chat.actions.chatting import MOST_FILES
from chat.models import Project
from tests.attachments import made_files
from tests.browser.test_library import box, hand_over, pick


def panel(page):
    return page.get_by_role("complementary", name="File")


def test_a_folder_is_one_attachment_and_its_secrets_stay_behind(page, tmp_path):
    page.goto("/")
    files = {"a/settings.py": "A = 1", "b/settings.py": "B = 2", ".env": "hush"}
    for path, text in (files | {".gitignore": "*.log", "run.log": "hush"}).items():
        (tmp_path / "app" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "app" / path).write_text(text)
    page.get_by_label("Attach a folder").set_input_files(tmp_path / "app")
    page.get_by_role("link", name="app.zip").click()
    expect(panel(page)).to_contain_text('<file path="app/b/settings.py"> B = 2')
    expect(panel(page)).to_contain_text("app/.env (that may hold secrets)")
    expect(panel(page)).not_to_contain_text("hush")
    assert Axe().run(page).violations_count == 0


def test_files_and_pastes_open_beside_the_chat_before_and_after_sending(page):
    page.goto("/")
    pick(page, {"plan.docx": made_files.word("<b>Rain</b>"), "map.png": made_files.picture()})
    hand_over(box(page), "paste", text="long " * 2000)
    page.get_by_role("link", name="Pasted text.txt").click()
    expect(panel(page)).to_contain_text("long long")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Pasted text.txt")).to_be_focused()
    page.get_by_role("button", name="Send").click()
    page.locator("article").get_by_role("link", name="plan.docx").click()
    expect(panel(page)).to_contain_text("<b>Rain</b>")
    page.locator("article").get_by_role("link", name="map.png").click()
    expect(panel(page).get_by_role("img", name="map.png")).to_be_visible()


def test_a_project_takes_a_folder_and_shows_it_in_the_panel(page, server, tmp_path):
    owner_id = page.user.id
    project = server.call(lambda: str(Project.objects.create(owner_id=owner_id, name="Shop").pk))
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "rent.txt").write_text("Due in May")
    page.goto(f"/projects/{project}/")
    page.get_by_label("Add a folder").set_input_files(tmp_path / "notes")
    page.locator(".project-files").get_by_role("link", name="notes/rent.txt").click()
    expect(panel(page)).to_contain_text("Due in May")


def test_the_limit_on_files_is_stated_as_they_are_added(page):
    page.goto("/")
    pick(page, {f"{n}.txt": b"text" for n in range(MOST_FILES + 3)})
    alert = page.get_by_role("alert").filter(has_text=f"at most {MOST_FILES} files")
    expect(alert).to_contain_text(f"{MOST_FILES}.txt and 2 more")

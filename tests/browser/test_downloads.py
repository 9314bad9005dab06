"""Getting a reply out of the page: as a file, and through the clipboard."""

import re

import docx
from playwright.sync_api import expect

from chat.simulator import Script
from tests.artifacts.helpers import DONE, create
from tests.browser.test_artifacts import panel_of
from tests.tools.helpers import calling

PLAN = "# Plan\n\n| Day | Task |\n|---|---|\n| Mon | Darn |\n"
ROW = "| in | pieces |\n"
REPLY = f"""\
# Stock

| Long | Table |
|---|---|
{ROW * 500}
| Code | Item |
|---|---|
| 00123 | **Thread** |

| Essay |
|---|
| {"word " * 7000} |
"""


def choose(chat, item):
    chat.reply.get_by_role("button", name="Save as a file").click()
    chat.button(item).click()


def test_a_reply_downloads_as_word_and_its_tables_as_spreadsheets(chat, simulator, problems):
    simulator.script(Script(text=REPLY), Script(text="Größe", side=True))
    chat.ask("What is in stock?")
    expect(chat.page).to_have_title(re.compile("Größe"))
    with chat.page.expect_download() as word:
        choose(chat, "Word document")
    assert word.value.suggested_filename == "größe.docx"
    assert docx.Document(str(word.value.path())).paragraphs[0].text == "Stock"
    with chat.page.expect_download() as table:
        choose(chat, "Table 2 as CSV")
    assert table.value.path().read_text("utf-8-sig") == "Code,Item\n00123,Thread\n"
    problems.expect("400")
    choose(chat, "Table 3 as Excel")
    expect(chat.page.get_by_role("alert")).to_contain_text("Choose CSV instead")


def test_a_copied_reply_pastes_as_rich_text_also_without_the_clipboard_api(chat, simulator):
    simulator.script(Script(text="# Stock\n\nAll **there**."))
    chat.ask("What is in stock?")
    page, copy = chat.page, chat.reply.get_by_role("button", name="Copy as Markdown")
    chat.reply.evaluate("e => e.insertAdjacentHTML('beforeend', '<div id=editor contenteditable>')")
    for _ in range(2):
        expect(copy).to_have_class(re.compile("i-copy"))
        copy.click()
        expect(copy).to_have_class(re.compile("i-check"))
        page.locator("#editor").press("ControlOrMeta+v")
        expect(page.locator("#editor strong")).to_have_text("there")
        page.locator("#editor").evaluate("editor => editor.replaceChildren()")
        page.evaluate(
            "navigator.clipboard.writeText('').then(() => delete Clipboard.prototype.write)"
        )


def test_a_document_downloads_and_copies_from_its_panel_also_in_a_share(chat, simulator):
    page, panel = chat.page, panel_of(chat)
    page.context.grant_permissions(["clipboard-read"])
    simulator.script(calling(create(PLAN)), DONE)
    chat.ask("Write")
    panel.get_by_role("button", name="Copy").click()
    expect(panel.get_by_role("button", name="Copy")).to_have_class(re.compile("i-check"))
    assert page.evaluate("navigator.clipboard.readText()") == PLAN
    assert "text/html" in page.evaluate("navigator.clipboard.read().then(([item]) => item.types)")

    def saved(item):
        panel.get_by_role("button", name="Download").click()
        with page.expect_download() as download:
            chat.button(item).click()
        return download.value

    assert saved("Markdown").path().read_text() == PLAN
    page.goto(f"{page.url}share/")
    page.get_by_role("button", name="link").first.click()
    page.goto(page.locator("input[value*='/s/']").input_value())
    page.locator("summary", has_text="The plan").click()
    word = saved("Word document")
    assert word.suggested_filename == "the-plan.docx"
    assert docx.Document(str(word.path())).paragraphs[0].style.name == "Heading 1"
    assert saved("Table 1 as Excel").suggested_filename == "the-plan-table-1.xlsx"

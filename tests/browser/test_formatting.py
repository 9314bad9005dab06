"""What replies and prompts look like on the real page."""

from playwright.sync_api import expect

from chat.simulator import Script
from tests.browser.chat_page import COUNT_TO_FORTY, release


def test_code_in_a_prompt_is_shown_as_code_and_edited_as_typed(chat):
    typed = "Why does `a < b` fail?\n```python\nif a < b:\n    print(**c)\n```\nThanks"
    chat.ask(typed)
    expect(chat.prompts.locator("code")).to_have_text(["a < b", "if a < b: print(**c)"])
    assert "`" not in chat.prompts.inner_text()
    chat.assert_same_after_reload()
    chat.button("Edit").click()
    expect(chat.page.get_by_role("textbox", name="Edit message")).to_have_value(typed)


def test_formulas_and_colours_come_while_the_reply_still_streams(chat, simulator):
    answer = f"So $x^2$.\n\n```python\nreturn 1\n```\n\n{COUNT_TO_FORTY}"
    simulator.script(Script(text=answer, hold_after="mid_text"))
    chat.send("Show me")
    for watcher in (chat, None):
        watcher = watcher or chat.second_tab()
        expect(watcher.page.locator(".running math")).to_be_visible()
        expect(watcher.page.locator(".running .k")).to_have_text("return")
    release(simulator)
    chat.assert_same_after_reload()

from playwright.sync_api import expect

from chat.simulator import Script
from tests.tools.helpers import call, calling


def test_memory_from_its_switch_to_undo_and_deletion(chat, simulator):
    def remember(text):
        simulator.script(
            calling(call("update_memory", action="save", text=text)), Script(text=text)
        )
        chat.send(f"Remember: {text}")
        reply = page.locator("article.done", has_text=text)
        expect(reply.get_by_role("button", name="Undo")).to_be_visible()

    page = chat.page
    page.goto("/settings/")
    page.get_by_role("checkbox", name="Memory").check()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    page.goto("/")
    remember("Owns a kiln")
    remember("Has a cat")
    page.get_by_role("button", name="Undo").last.click()
    expect(page.get_by_role("note").last).to_contain_text("Undone")

    page.get_by_role("button", name="Conversation menu").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("What Claude saved to memory stays")).to_be_visible()
    page.goto("/memory/")
    expect(page.locator(".memory")).to_have_text(["Owns a kiln"])
    page.locator("summary").get_by_text("Delete", exact=True).click()
    page.get_by_role("button", name="Delete memory").click()
    expect(page.get_by_text("Nothing yet")).to_be_visible()

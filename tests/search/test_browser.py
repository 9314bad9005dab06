from playwright.sync_api import expect

from tests.support.waiting import wait_until

HIGHLIGHTS = """() => [...CSS.highlights.get("found") ?? []].map((range) => {
    const { left, top } = range.getBoundingClientRect();
    const isInView = document.elementFromPoint(left + 2, top + 2)?.contains(range.startContainer);
    return [range.toString(), isInView];
})"""


def test_enter_straight_after_typing_lands_on_the_word_deep_in_a_long_prompt(page):
    page.goto("/")
    lines = [f"Line {number} is about the kiln." for number in range(600)]
    lines[400] = "We bought a blue kiln in May."
    page.get_by_role("textbox", name="Message", exact=True).fill("\n".join(lines))
    page.keyboard.press("Enter")
    # A prompt of this length is left to the server's indexer.
    wait_until(lambda: "<mark>" in page.request.get("/search/?q=bought").text())

    page.goto("/search/")
    page.get_by_role("searchbox").fill("When did we buy the blue one?")
    page.keyboard.press("Enter")
    expect(page.locator("article").first).to_contain_text("blue kiln")
    wait_until(lambda: page.evaluate(HIGHLIGHTS) == [["bought", True], ["blue", True]])

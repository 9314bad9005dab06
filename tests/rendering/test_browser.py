"""The scripts and styles in a real browser, on a bare page under a strict policy."""

import json
import random
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from chat.rendering.body import render_body
from chat.rendering.live import LiveBody
from tests.browser.chat_page import stop_the_clock
from tests.rendering.samples import SHOWCASE, catch_up, stream, text, thinking

STATIC = Path(__file__).parents[2] / "static"
STYLES = "".join(
    f'<link rel="stylesheet" href="/css/{name}.css">'
    for name in ("colors", "prose", "code", "steps")
)
PAGE = f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>Reply</title>{STYLES}
<main><div class="body" id="body"></div></main>"""
POLICY = "default-src 'self'; img-src 'self' data:"
SET_UP = """async () => {
    const { LiveBody } = await import("/js/live.js");
    const { morph } = await import("/js/morph.js");
    await import("/js/code.js");
    Object.assign(window, { LiveBody, morph, live: new LiveBody(body) });
}"""
EQUALS = """(html) => {
    const fresh = body.cloneNode();
    fresh.innerHTML = html;
    return fresh.isEqualNode(body);
}"""
SELECT = """(words) => {
    const texts = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
    let node;
    while (!(node = texts.nextNode()).data.includes(words));
    const start = node.data.indexOf(words);
    getSelection().setBaseAndExtent(node, start, node, start + words.length);
}"""


def serve(route):
    if path := route.request.url.removeprefix("http://localhost/"):
        route.fulfill(path=STATIC / path)
    else:
        route.fulfill(
            body=PAGE, content_type="text/html", headers={"Content-Security-Policy": POLICY}
        )


@pytest.fixture
def page(browser):
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    context.route("**/*", serve)
    page = context.new_page()
    page.goto("http://localhost/")
    page.evaluate(SET_UP)
    yield page
    context.close()


def apply(page, ops):
    page.evaluate("(json) => live.apply(JSON.parse(json))", json.dumps(ops))


def morph(page, html):
    page.evaluate("(html) => morph(body, html)", html)


@pytest.mark.parametrize("seed", range(3))
def test_watching_joining_late_and_reloading_end_on_the_same_page(page, seed):
    rng = random.Random(seed)
    reply = [*SHOWCASE, text("\n\n```python\n" + "x = '<é🙂>'\n" * 260 + "```\nEnd")]
    live, frames = LiveBody(), []
    for blocks, open_blocks in stream(reply, lambda: rng.randint(1, 8 + 40 * seed)):
        frames.append([live.update(blocks, open_blocks), rng.random() < 0.1 and live.snapshot()])
    frames.append([catch_up(live, blocks, open_blocks), live.snapshot()])
    differences = page.evaluate(
        """(json) => JSON.parse(json).filter(([ops, snapshot]) => {
            live.apply(ops);
            if (!snapshot) return false;
            const late = body.cloneNode();
            new LiveBody(late).apply(snapshot);
            return !late.isEqualNode(body);
        })""",
        json.dumps(frames),
    )
    assert differences == []
    expect(page.locator("math")).to_have_count(3)
    expect(page.locator(".k", has_text="return")).to_have_count(1)
    paragraph = page.query_selector("text=decouples")
    morph(page, render_body(reply))
    assert page.evaluate(EQUALS, render_body(reply))
    assert paragraph.evaluate("(node) => node.isConnected")


@pytest.mark.parametrize(
    ("start", "rest"),
    [
        ("Keep these words", " while **more** comes.\n\nAnd more"),
        ("- Keep these words\n", "\n- and make the list loose\n"),
        ("```python\nKeep these words in view\n", "return 1\n```\n"),
    ],
)
def test_a_selection_survives_streaming_and_the_end(page, start, rest):
    live, block = LiveBody(), text(start)
    apply(page, live.update([block], {0}))
    page.evaluate(SELECT, "these words")
    for character in rest:
        block["text"] += character
        apply(page, live.update([block], {0}))
    morph(page, render_body([block]))
    assert page.evaluate("getSelection().toString()") == "these words"


@pytest.mark.parametrize("count", [149, 151, 181, 201])
def test_grouping_a_long_text_keeps_the_selection_the_layout_and_the_final_form(page, count):
    kinds = ["Words {}.", "## Title {}", "- item {}", "> Quote {}", "***"]
    live, block = LiveBody(), text("Keep these words")
    apply(page, live.update([block], {0}))
    page.evaluate(SELECT, "these words")
    ops = []
    for n in range(1, count):
        block["text"] += "\n\n" + kinds[n % 5].format(n)
        ops += live.update([block], {0}, flush=True)
    apply(page, ops)
    assert page.evaluate(EQUALS, render_body([block]))
    assert page.evaluate("getSelection().toString()") == "these words"
    expect(page.locator(".blocks")).to_have_count((count - 1) // 30 * (count > 150))
    height = page.evaluate("body.offsetHeight")
    page.evaluate("body.querySelectorAll('.blocks').forEach((g) => g.replaceWith(...g.children))")
    assert page.evaluate("body.offsetHeight") == height


@pytest.mark.parametrize("reading", [False, True])
def test_thinking_folds_when_it_ends_unless_it_is_being_read(page, reading):
    live, blocks = LiveBody(), [thinking("Weighing it up")]
    apply(page, live.update(blocks, {0}))
    expect(page.get_by_text("Weighing it up")).to_be_visible()
    if reading:
        page.evaluate(SELECT, "Weighing")
    apply(page, live.update(blocks, ()))
    morph(page, render_body(blocks))
    expect(page.locator("summary")).to_have_text("Thinking")
    expect(page.get_by_text("Weighing it up")).to_be_visible(visible=reading)


def test_morphing_keeps_what_the_reader_and_scripts_did(page):
    kept = "<details><summary>More</summary>{0}</details><input><aside>{0}</aside>"
    code = render_body([text("```\n" + "wide " * 200 + "\n```")])
    morph(page, "<h1>Gone</h1>" + kept.format("old") + code)
    page.click("summary")
    page.fill("input", "typed")
    page.evaluate("body.querySelector('aside').dataset.keep = ''")
    page.evaluate("body.querySelector('pre').scrollLeft = 90")
    morph(page, "<p>New</p><hr>" + kept.format("new") + code)
    expect(page.locator("#body > *")).to_have_count(6)
    expect(page.locator("details[open]")).to_have_text("Morenew")
    expect(page.locator("input:focus")).to_have_value("typed")
    expect(page.locator("aside")).to_have_text("old")
    assert page.evaluate("body.querySelector('pre').scrollLeft") == 90


def test_code_is_copied_and_downloaded_whole(page):
    code = "\n".join(f"print('<{n}>')" for n in range(120))
    morph(page, render_body([text(f"```python\n{code}\n```")]))
    stop_the_clock(page)
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == code
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "code.py"
    assert download.value.path().read_text() == code + "\n"


def test_a_citation_opens_by_keyboard(page):
    morph(page, render_body(SHOWCASE))
    page.get_by_role("button", name="Source 2: Broker notes").press("Enter")
    expect(page.locator(":popover-open")).to_contain_text("Queues smooth out bursts")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_kind_of_content_fits_a_phone_and_passes_axe(page, scheme):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme=scheme)
    page.evaluate("document.documentElement.style.background = 'var(--page)'")
    morph(page, render_body(SHOWCASE))
    page.evaluate("body.querySelectorAll('details').forEach((panel) => (panel.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert [finding["id"] for finding in Axe().run(page).response["violations"]] == []

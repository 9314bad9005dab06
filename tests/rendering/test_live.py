import random
import re

import pytest

from chat.rendering.body import render_body
from chat.rendering.live import LiveBody
from chat.rendering.markdown import Markdown
from chat.rendering.untrusted import MARK
from tests.rendering.samples import (
    GUIDE,
    MARKDOWN,
    SHOWCASE,
    Page,
    call,
    catch_up,
    citation,
    stream,
    text,
    thinking,
    words,
)


def pages(reply, size=1):
    live, page = LiveBody(), Page()
    for blocks, open_blocks in stream(reply, lambda: size):
        page.apply(catch_up(live, blocks, open_blocks))
        yield page.html


def shown(source):
    return Page(LiveBody().update([text(source)], {0})).html


@pytest.mark.parametrize("seed", range(12))
def test_changes_and_snapshots_agree_however_the_reply_is_cut(seed):
    rng = random.Random(seed)
    scraps = [*MARKDOWN.splitlines(keepends=True), "```\n" + "<x>\n" * 600, "\0\ud83d", "\r\n"]
    reply = [*SHOWCASE, text("".join(rng.choices(scraps, k=80)))]
    live, page, late = LiveBody(), Page(), Page()
    for blocks, open_blocks in stream(reply, lambda: rng.randint(1, 4 + seed**2)):
        ops = live.update(blocks, open_blocks, flush=rng.random() < 0.1)
        page.apply(ops)
        late.apply(ops)
        assert late.html == page.html
        if rng.random() < 0.2:
            late = Page(live.snapshot())
            assert late.html == page.html


@pytest.mark.parametrize("seed", range(4))
def test_any_soup_of_syntax_renders_live_and_whole(seed):
    rng = random.Random(seed)
    scraps = [*"*_`~$\\[]()<>|-#!:&\n\n \ta1", "```", "$$", "\n\n", "\n- ", "\n> ", "[^1]", "|-|\n"]
    scraps += ["http://a.b", "](", "\n```\n", "\n[^1]: ", "word ", "\r", "[" * 1500]
    for _ in range(25):
        runs = ("".join(rng.choices(scraps, k=rng.randint(0, 25))) for _ in range(3))
        reply = [text(run, citation(*GUIDE)) for run in runs]
        *_, last = pages(reply, rng.choice([2, 9, 2000]) if len(str(reply)) < 1500 else 700)
        assert MARK not in last + render_body(reply)


@pytest.mark.parametrize("size", [1, 3, 17, 10_000])
def test_a_streamed_reply_ends_as_it_is_rendered_whole(size):
    # Diagrams, previews and footnotes wait for the end.
    source = re.sub(r"```(mermaid|html)|\[\^1\]:?", lambda m: "```" * bool(m[1]), MARKDOWN)
    reply = [*SHOWCASE[:10], text("\n\n" + source), call("web_search"), SHOWCASE[4]]
    reply[-1] = {**reply[-1], "tool_use_id": "call"}
    whole = render_body(reply).partition('<div class="sources">')[0]
    assert list(pages(reply, size))[-1] == whole


@pytest.mark.parametrize(
    "source",
    [
        "Some **bold and *nested* words**, _this_, ***both*** and ~~gone~~ here",
        "Run `a * b` or ``x`y`` now",
        "See [the **guide**](https://a.test/x_y) and more",
        "Intro\n\n| a | b |\n|---|:-:|\n| **c** | d |\n| e | f |\n",
        "Title\n- one\n- [x] two\n\n1. three\n\n## Four\n\n---\n\n> five",
        "So $x^2$ and \\(y_1\\) give\n\n$$\na\n= b\n- c\n$$\n\n\\[\nz^2\n\\]\nDone",
        "```\ncode\n```\n\n1. a\n   ```\n   inner\n   ```\n2. b",
    ],
)
def test_half_written_markdown_never_shows_words_that_it_takes_back(source):
    seen = ["".join(words(html).split()) for html in pages([text(source)])]
    final = "".join(words(render_body([text(source)])).split())
    assert [step for step in seen if not final.startswith(step)] == []
    assert seen == sorted(seen, key=len)
    assert seen[-1] == final


@pytest.mark.parametrize(
    ("source", "html"),
    [
        ("a **bo", "a <strong>bo</strong>"),
        ("a `co", "a <code>co</code>"),
        ("a [link](htt", ">a link</p>"),
        ("It costs $5 and", "It costs $5 and"),
        ("snake_case and 2 * 3", "snake_case and 2 * 3"),
    ],
)
def test_words_show_before_their_markup_closes(source, html):
    assert html in shown(source)


def test_a_busy_server_leaves_out_colours_and_nothing_else():
    live = LiveBody()
    live.markdown.wants_colours = False
    html = Page(catch_up(live, [text("```python\nimport a\n```\n```math\nx^2\n```\n")], {0})).html
    assert '<span class="lines">import a\n</span>' in html
    assert "<math" in html


def test_plain_words_and_code_are_appended_as_text():
    for start, more in [("Some words ", "and more"), ("```py\nx = 1\n", "y = '<b>'\n")]:
        live, block = LiveBody(), text(start)
        live.update([block], {0})
        block["text"] += more
        [(kind, _, appended)] = live.update([block], {0})
        assert (kind, appended.lstrip()) == ("text", more)
        assert live.update([block], {0}) == []


def test_thinking_is_open_while_it_runs_and_a_search_says_what_it_looks_for():
    seen = list(pages([thinking("Hmm"), call("web_search", query="tides")]))
    assert " open " not in seen[-1]
    assert any("open data-running><summary>Thinking…" in html and "Hm" in html for html in seen)
    assert words(seen[-1]).startswith("ThinkingHmmSearching for tides")


def test_blocks_that_overlap_both_grow():
    live, page, blocks = LiveBody(), Page(), [thinking("a"), text("b")]
    page.apply(live.update(blocks, {0, 1}))
    blocks[0]["thinking"] += " c"
    blocks[1]["text"] += " d"
    page.apply(live.update(blocks, {0, 1}))
    assert words(page.html) == "Thinking…a cb d"


def test_a_big_block_waits_and_says_that_it_is_behind():
    live, page, blocks = LiveBody(), Page(), [text("- an item\n" * 2000 + "- the last")]
    frames = 0
    while not frames or live.behind:
        page.apply(live.update(blocks, {0}))
        frames += 1
    assert 1 < frames < 20
    assert page.html.count("<li>") == 2001


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("", "A **paragraph**.\n\n"),
        ("", "- an *item* of a list\n"),
        ("| a | b |\n|---|---|\n", "| one | two |\n"),
        ("```\n", "a line of code\n"),
        ("- a\n  ```\n", "  a line of code\n"),
        ("", "one *endless* line "),
    ],
)
def test_the_work_of_a_frame_does_not_grow_with_the_reply(head, line, monkeypatch):
    rendered = []
    monkeypatch.setattr(Markdown, "render", lambda _, text, **k: rendered.append(len(text)) or "x")
    live, block = LiveBody(), text(head)
    for _ in range(1000):
        block["text"] += line * 8
        live.update([block], {0})
    assert max(rendered) < 17_000
    assert sum(rendered) < 2000 * 1000


@pytest.mark.parametrize("size", [7, 300, 5000])
@pytest.mark.parametrize("lead", ["", "Figures:\n", "Figures:\n\n"])
def test_a_long_table_streams_in_the_pieces_that_it_ends_in(lead, size):
    rows = "".join(f"|{n}" * 20 + "|\n" for n in range(90))
    reply = [text(lead + "|n" * 20 + "|\n" + "|-" * 20 + "|\n" + rows + "\nEnd")]
    *_, last = pages(reply, size)
    assert last == render_body(reply)
    assert (last.count("<thead>"), last.count("<td>")) == (3, 1800)

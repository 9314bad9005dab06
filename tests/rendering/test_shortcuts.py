"""What is skipped for speed changes nothing."""

import random
import re
import string
from pathlib import Path

import lxml.html
import pytest
from pygments.lexers import get_lexer_by_name

from chat.rendering import lexers, sanitize
from chat.rendering.close_markdown import close_markdown
from chat.rendering.live import LiveBody
from chat.rendering.markdown import Markdown, render_markdown
from tests.rendering.samples import MARKDOWN, text

LANGUAGES = "bash c cpp csharp css go html java js json kotlin php python ruby rust sql ts yaml"
ROOT = Path(__file__).parents[2]
SOURCES = ["chat/tree.py", "static/js/live.js", "templates/chat/reply.html", ".ci/run", "Makefile"]


@pytest.mark.parametrize("language", LANGUAGES.split())
def test_a_lexer_gives_the_tokens_that_pygments_alone_would(language):
    rng = random.Random(language)
    code = "".join((ROOT / name).read_text()[:1500] for name in SOURCES) + MARKDOWN
    code += code[:1500].upper() + "".join(rng.choices(code, k=2000))
    plain = get_lexer_by_name(language, startinline=True)
    tokens = list(lexers.load(language).get_tokens_unprocessed(code))
    assert tokens == list(plain.get_tokens_unprocessed(code))


def elements(html):
    tree = lxml.html.fragment_fromstring(html, create_parent="div")
    return {(element.tag, *sorted(element.attrib.items())) for element in tree.iter()}


@pytest.mark.parametrize(
    "tag",
    [
        "<script>",
        "</script>",
        "<style>",
        "<svg>",
        "<math>",
        "<SCRIPT>",
        "<script",
        "<!-- x -->",
        '<p onclick="x">',
        '<p style="x">',
        "<p onclick=x>",
        '<p class="a"onclick="x">',
        '<p class="a>" onclick="x">',
        '<p class="<" onclick="x">',
        '<p class="a" onclick="x"',
        f'<p class="{"a" * 300}" onclick="x">',
        '<a href="x">',
        '<img src="x">',
        '<input type="text">',
        "<input>",
        '<td onclick="x">',
    ],
)
def test_html_with_a_tag_that_needs_judging_goes_through_nh3_whole(tag):
    html = f"<p>Before</p>{tag}after<em>wards</em>"
    assert sanitize.sanitize(html) == sanitize._clean(html)


def test_any_soup_of_tags_comes_out_with_nothing_that_nh3_would_remove():
    rng = random.Random(0)
    scraps = [*"<>/\"'= \n&", "p", "em", "script", "class", "onclick", "&quot;", "&lt;", "<p", "</"]
    scraps += ["<em>", "</em>", '<span class="k">', "</span>", ' class="a"', "<strong>"] * 3
    for _ in range(3000):
        html = sanitize.sanitize("".join(rng.choices(scraps, k=rng.randint(1, 8))))
        assert elements(f"x{html}") <= elements(f"x{sanitize._clean(html)}"), html


def test_any_soup_of_markdown_gives_the_tags_that_nh3_would():
    rng = random.Random(0)
    scraps = [*"*_`~[]()<>|-#\n\n a", "```", "\n\n", "\n- ", "\n> ", "|-|\n", "</div>", "[!NOTE]\n"]
    for _ in range(1500):
        html = render_markdown("".join(rng.choices(scraps, k=rng.randint(1, 25))))
        assert re.findall("<.*?>", html) == re.findall("<.*?>", sanitize._clean(html)), html


def test_prose_lists_tables_and_code_need_no_second_judging(monkeypatch):
    source = '# A\n\n**B** "c"\n\n- d\n\n| e |\n|--:|\n| f |\n\n```python\ng = "<h>"\n```'
    html = render_markdown(source)
    assert html == sanitize._clean(html)
    monkeypatch.delattr(sanitize, "_clean")
    assert render_markdown(source) == html


def test_a_paragraph_of_plain_words_starts_as_it_would_be_rendered():
    rng = random.Random(0)
    scraps = [*string.punctuation, *" aZ1é北\xa0\u3000\u2028", "www", "http", "word "]
    for _ in range(2000):
        source = "A" + "".join(rng.choices(scraps, k=rng.randint(0, 4)))
        (_, (*_, html)) = LiveBody().update([text(source)], {0})[:2]
        if close_markdown(source) == source:
            assert html == Markdown(live=True).render(source), source

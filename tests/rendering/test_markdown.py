import base64
import re

import pytest

from tests.rendering.samples import render_markdown, words


def code_of(html):
    return words(re.search(r"<pre.*</pre>", html, re.DOTALL)[0])


@pytest.mark.parametrize(
    "source",
    [
        "<script>alert(1)</script>",
        '<img src=x onerror="alert(1)">',
        "<!-- a comment -->",
        "Vec<String> and <b>bold</b>",
        "<style>p { color: red }</style>",
    ],
)
def test_raw_html_is_shown_as_text(source):
    html = render_markdown(source)
    assert words(html) == source
    assert re.findall(r"<(\w+)", html) == ["p"]


def test_a_tag_on_its_own_line_does_not_switch_markdown_off():
    assert "<strong>bold</strong>" in render_markdown("<answer>\n**bold**\n</answer>")


@pytest.mark.parametrize("address", ["https://a.test/?a=1", "HTTP://a.test", "mailto:a@b.test"])
def test_web_and_mail_links_open_in_a_new_tab(address):
    assert f'<a href="{address}" target="_blank" rel="noopener noreferrer">x</a>' in (
        render_markdown(f"[x]({address})")
    )


@pytest.mark.parametrize(
    "address",
    ["javascript:alert(1)", "data:image/png;base64,AA", "/logout/", "//a.test", "#fn", "ftp://a"],
)
@pytest.mark.parametrize("form", ["[x]({})", "![x]({})", '[x]({} "data-footnote")'])
def test_other_addresses_are_not_links(form, address):
    html = render_markdown(form.format(address))
    assert words(html) == ("x" if address == "#fn" else form.format(address))
    assert "<a" not in html
    assert "<img" not in html


def test_a_remote_image_is_a_link():
    html = render_markdown(
        "![chart](https://a.test/c.png) [![badge](https://a.test/b)](http://b.test)"
    )
    assert "<img" not in html
    assert re.findall(r'href="(.*?)".*?>(\w+)', html) == [
        ("https://a.test/c.png", "chart"),
        ("http://b.test", "badge"),
    ]


@pytest.mark.parametrize(
    "source",
    [
        "$x$",
        "the $n$th term",
        "$2x + 1$",
        "$2$",
        r"$5 \times 3$",
        r"\( a_1 * b_1 * c \)",
        r"\[x^2\]",
        r"so \[ x \]",
        "$$E = mc^2$$",
        "$$\na\n=\nb\n- c\n$$",
        "> $$\n> a\n> $$",
        "- item\n  \\[\n  a\n  \\]",
        "| a |\n|---|\n| $|x|$ |",
        "设$x$为",
        "```math\nx\n```",
    ],
)
def test_formulas_become_mathml(source):
    html = render_markdown(source)
    assert html.count("<math") == 1
    assert "$" not in html
    assert "&gt;" not in html


@pytest.mark.parametrize(
    "source",
    [
        "It costs $5 and then $10.",
        "From $5-$10, or US$5/US$6",
        "Between 5$ and 10$",
        "$5 here and 10$ there",
        "价格是$5，折扣后是4$。",
        "{$gt: 1, a:$lt}",
        "$HOME/$USER and ${a}${b}",
        "Cheap ($), fair ($$), dear ($$$) or fair ($$)",
        "Rated $$ by some and $$ by others",
    ],
)
def test_prices_and_variables_stay_as_written(source):
    assert words(render_markdown(source)) == source


def test_escaped_brackets_and_dollars_are_not_formulas():
    assert words(render_markdown(r"See \[1\], \$x\$")) == "See [1], $x$"


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("```\n$x$ \\(y\\)\n<b>&amp;\n[^1]\n```", "$x$ \\(y\\)\n<b>&amp;\n[^1]\n"),
        ("- a\n  ```tex\n  \\[\n  x^2\n  \\]\n  ```", "\\[\nx^2\n\\]\n"),
        ("    $x<y$", "$x<y$\n"),
        ("```python\r\n\r\nx = '''a\r\n\tb'''\r\n```", "\nx = '''a\n\tb'''\n"),
    ],
)
def test_code_is_kept_exactly(source, code):
    assert code_of(render_markdown(source)) == code


def test_a_formula_that_cannot_be_converted_shows_its_source():
    assert words(render_markdown(r"$\nonsense{<b>}$")) == r"$\nonsense{<b>}$"


def test_a_long_formula_with_closed_brackets_is_converted():
    terms = r"f(\alpha_{i}[n]) + \left(\frac{a}{b}\right) + \langle u, v \rangle + " * 30
    assert "<math" in render_markdown(f"$${terms}1$$")


def test_formulas_use_classes_where_the_policy_forbids_styles():
    html = render_markdown(r"$$\begin{aligned}a&=\color{red}b\end{aligned}$$")
    assert " style=" not in html
    assert "m-right" in html
    assert 'mathcolor="#FF0000"' in html


def test_code_is_labelled_coloured_and_named_for_download():
    html = render_markdown("```Python\nreturn 1\n```")
    assert '<span class="code-language">python</span>' in html
    assert '<span class="k">return</span>' in html
    assert 'data-filename="code.py"' in html


def test_long_code_is_cut_into_pieces_of_fifty_lines():
    code = 'x = """\n' + "line\n" * 118 + '"""\n'
    html = render_markdown(f"```python\n{code}```")
    assert [piece.count("\n") for piece in html.split('class="lines"')[1:]] == [50, 50, 20]
    assert code_of(html) == code


def test_a_diagram_is_an_image_with_its_source_folded():
    html = render_markdown("```mermaid\nflowchart LR\n  Alpha --> Beta\n```")
    assert b"Alpha" in base64.b64decode(re.search(r'svg\+xml;base64,([^"]+)', html)[1])
    assert code_of(html) == "flowchart LR\n  Alpha --> Beta\n"


@pytest.mark.parametrize("source", ["not a diagram\n", "flowchart LR\n" + "a --> b\n" * 5000])
def test_a_broken_or_huge_diagram_falls_back_to_its_source(source):
    html = render_markdown(f"```mermaid\n{source}```")
    assert "<img" not in html
    assert code_of(html) == source


def test_footnotes_link_both_ways_and_differ_between_texts():
    first, second = (render_markdown(f"{word}[^1]\n\n[^1]: Note") for word in ("One", "Two"))
    ids = [set(re.findall(r' id="(.*?)"', html)) for html in (first, second)]
    assert set(re.findall(r'href="#(.*?)"', first)) == ids[0]
    assert len(ids[0]) == 2
    assert not ids[0] & ids[1]
    assert "_blank" not in first


def test_a_footnote_that_nothing_refers_to_is_still_shown():
    assert "A lonely note" in render_markdown("Text\n\n[^1]: A lonely note")


def test_emphasis_works_beside_cjk_punctuation():
    assert "<strong>“重点”</strong>" in render_markdown("这是**“重点”**内容")


def test_text_cannot_pose_as_the_renderers_own_marks():
    html = render_markdown("<\ufdd0c9\ufdd0> <&#xFDD0;c9&#64976;>")
    assert words(html) == "<\ufffdc9\ufffd> <&#xFDD0;c9&#64976;>"


def test_nul_and_lone_surrogates_are_replaced():
    assert words(render_markdown("a\0b\ud800c&#0;")) == "a\ufffdb\ufffdc\ufffd"


@pytest.mark.parametrize(
    "source",
    [
        ">" * 50_000 + " end",
        "*a **b " * 5000 + "end" + " b** a*" * 5000,
        "|a" * 300 + "\n" + "|-" * 300 + "\n" + "|b\n" * 1000 + "end",
        "$x^2$ " * 10_000 + "end",
        "$" + "{" * 1500 + "}" * 1500 + "$ end",
        "```js\n" + "a/" * 500_000 + "\nend",
        "$" + "1" * 200_000 + "$ end",
        "[" * 100_000 + "\\(" * 100_000 + "end",
    ],
    ids=["quotes", "emphasis", "table", "formulas", "braces", "line", "digits", "openers"],
)
def test_pathological_text_is_shown_with_a_bounded_number_of_elements(source):
    html = render_markdown(source)
    assert "end" in words(html)
    assert html.count("<") < 50_000

"""Parses Markdown with comrak, and keeps it from dropping words or changing numbers."""

import re
from html import escape, unescape
from urllib.parse import quote

import comrak

from chat.rendering.literals import WEB, TooLarge, literal, protect, restore

MAX_TEXT = 2_000_000
MAX_TAGS = 200_000
MAX_DEPTH = 64

_LABEL = re.compile(rf"\[(?P<label>[^\[\]]*+)\](?::(?=[ \t]*+<?(?P<address>{WEB}[^\s>]++))?)?")
_NUMBER = re.compile(r"\b(\d{1,9})[.)](?!\S)")
_LIST_TAG = re.compile(
    r'<(?P<closing>/?)[ou]l\b|<li [^>]*?data-sourcepos="(?P<line>\d+):(?P<column>\d+)[^"]*"'
)
_POSITION = re.compile(r' data-sourcepos="[^"]*"')
_NESTING = re.compile(r"<(/?)(?:blockquote|ul|ol|em|strong|del|div)\b")


def parse(text: str, *, footnotes: bool) -> str:
    """Returns unsanitised HTML, or raises TooLarge."""
    if len(text) > MAX_TEXT:
        raise TooLarge
    text = protect(text)
    html = _parse_with_definitions(text, footnotes) if "]:" in text else _html(text, footnotes)
    return restore(html)


def _parse_with_definitions(text: str, footnotes: bool) -> str:
    """Parses so that `[label]: words` is hidden only if a link or a footnote shows the words."""
    labels = [found for found in _LABEL.finditer(text) if found["label"]]
    uses = {found["label"].lower() for found in labels if found[0].endswith("]")}

    def parsed(hidden: list[re.Match[str]]) -> str:
        ends = {found.end() for found in hidden}
        return _html(
            re.sub(r"\]:", lambda end: end[0] if end.end() in ends else "]" + literal(":"), text),
            footnotes,
        )

    first = {d["label"].lower(): d for d in reversed(labels) if d[0].endswith(":")}
    definitions = [definition for label, definition in first.items() if label in uses]
    hidden = [d for d in definitions if (footnotes if d["label"][0] == "^" else d["address"])]
    html = parsed(hidden)
    targets = set(re.findall(r'(?:href|src|id)="([^"]*)"', html))
    shown = [definition for definition in hidden if _target(definition) in targets]
    return html if shown == hidden else parsed(shown)


def _target(definition: re.Match[str]) -> str:
    label = definition["label"]
    if label[0] == "^":
        return "fn-" + quote(label[1:])
    return escape(quote(unescape(definition["address"]), safe="%/:=&?~#+!$,;'@()*"))


def _html(text: str, footnotes: bool) -> str:
    # comrak's own links for bare addresses take quadratic memory, so `links` makes them instead.
    extensions = comrak.ExtensionOptions()
    extensions.alerts = extensions.cjk_friendly_emphasis = extensions.strikethrough = True
    extensions.table = extensions.tasklist = True
    extensions.footnotes = footnotes
    output = comrak.RenderOptions()
    output.escape = output.hardbreaks = output.compact_html = output.tasklist_classes = True
    output.full_info_string = True
    output.sourcepos = has_numbers = bool(_NUMBER.search(text))
    html = comrak.render_markdown(text, extensions, None, output)
    tags = html.count("<")
    if tags > MAX_TAGS or (tags > 2 * MAX_DEPTH and _is_too_deep(html)):
        raise TooLarge
    return _POSITION.sub("", _keep_numbers(html, text.split("\n"))) if has_numbers else html


def _keep_numbers(html: str, lines: list[str]) -> str:
    """Gives items the numbers that they were written with. Only "1. 1. 1." is counted up."""
    lists: list[list[int]] = []

    def numbered(tag: re.Match[str]) -> str:
        if tag["closing"]:
            lists.pop()
        elif not tag["line"]:
            lists.append([])
        elif found := _NUMBER.match(lines[int(tag["line"]) - 1], int(tag["column"]) - 1):
            number, before = int(found[1]), lists[-1]
            before.append(number)
            if (
                len(before) > 1
                and number != before[-2] + 1
                and not number == before[-2] == before[0]
            ):
                return f'{tag[0]} value="{number}"'
        return tag[0]

    return _LIST_TAG.sub(numbered, html)


def _is_too_deep(html: str) -> bool:
    depth = 0
    for closing in _NESTING.findall(html):
        depth += -1 if closing else 1
        if depth > MAX_DEPTH:
            return True
    return False

"""comrak, kept from hiding text and from input that would take it seconds.

A guard is a character put before some syntax so that the parser reads it as ordinary text. Guards
are taken out afterwards, so one that lands inside a code block does no harm.
"""

import re

import comrak

from chat.rendering.untrusted import GUARD, MARK

MAX_TEXT = 2_000_000
MAX_TAGS = 200_000
MAX_DEPTH = 64
MAX_COLUMNS = 200

# Patterns begin at a line break, which is far quicker to search for than `^`.
_TAG_AT_LINE_START = re.compile(r"\n[-+*>\d.) \t]*+(?=<[A-Za-z/!?])")
_DEEP_LINE = re.compile(r"\n(?:[ \t]*+(?:>|[-+*][ \t]|\d++[.)][ \t])){20}+[ \t]*+(?=[-+*>\d])")
_TABLE = re.compile(r"(\n[ \t>]*+)(?=[-: \t]*+\|)(?=[|: \t]*+-)([-|: \t]++)(?=((?:\n.++){0,200}+))")
_FOOTNOTE = re.compile(r"\[\^([^\s\[\]]++)\](:?)")
_MARK_REFERENCE = re.compile(rf"&(?=#(?:0*{ord(MARK)}|x0*{ord(MARK):x});)", re.IGNORECASE)
_NESTING = re.compile(r"<(/?)(?:blockquote|ul|ol|em|strong|del|div)\b")


def _extensions(*, footnotes: bool) -> comrak.ExtensionOptions:
    options = comrak.ExtensionOptions()
    options.alerts = options.autolink = options.cjk_friendly_emphasis = True
    options.strikethrough = options.table = options.tasklist = True
    options.footnotes = footnotes
    return options


_EXTENSIONS = {footnotes: _extensions(footnotes=footnotes) for footnotes in (True, False)}
_OUTPUT = comrak.RenderOptions()
_OUTPUT.escape = _OUTPUT.hardbreaks = _OUTPUT.compact_html = _OUTPUT.tasklist_classes = True


def parse(text: str, *, footnotes: bool) -> str | None:
    """Unsanitised HTML, or None if a browser could not be expected to show it."""
    if len(text) > MAX_TEXT:
        return None
    html = comrak.render_markdown(_guard(text), _EXTENSIONS[footnotes], None, _OUTPUT)
    tags = html.count("<")
    if tags > MAX_TAGS or (tags > 2 * MAX_DEPTH and _too_deep(html)):
        return None
    return html.replace(GUARD, "")


def _guard(text: str) -> str:
    text = _DEEP_LINE.sub(_guard_after, "\n" + text)
    if "<" in text:
        # A tag that starts a line would switch Markdown off until the next blank one.
        text = _TAG_AT_LINE_START.sub(_guard_after, text)
    if "&#" in text:
        # Only the renderer may write its marks.
        text = _MARK_REFERENCE.sub(_guard_after, text)
    if "|" in text:
        text = _TABLE.sub(_guard_huge_table, text)
    if "[^" in text:
        # A footnote that nothing refers to would vanish.
        used = {name for name, colon in _FOOTNOTE.findall(text) if not colon}
        text = _FOOTNOTE.sub(lambda note: note[0] if note[1] in used else GUARD + note[0], text)
    return text


def _guard_after(found: re.Match[str]) -> str:
    return found[0] + GUARD


def _guard_huge_table(table: re.Match[str]) -> str:
    """Short rows are filled up with cells, so a little text can make a vast table."""
    start, rule, rows = table.groups()
    columns = rule.count("|")
    is_huge = columns > MAX_COLUMNS or columns * rows.count("\n") > len(rule) + len(rows)
    return start + GUARD + rule if is_huge else table[0]


def _too_deep(html: str) -> bool:
    depth = 0
    for closing in _NESTING.findall(html):
        depth += -1 if closing else 1
        if depth > MAX_DEPTH:
            return True
    return False

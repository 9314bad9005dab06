"""Finding formulas and turning them into MathML.

Formulas are lifted out before Markdown is parsed. A Markdown parser would take a line of `=` or
`- b` inside one for a heading or a list, and its own rule for `$` garbles prices.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from math_core import LatexToMathML

MAX_FORMULA = 4000
MAX_BRACES = 400
# math-core's time doubles with each bracket that is never closed, and it cannot be interrupted.
MAX_UNCLOSED = 14

# A formula ends before a backtick, a blank line or the next opener, so that the scan is linear.
_BREAK = r"\n(?![ \t>]*\n)"
FORMULA = rf"""
    (?<!\$)\$\$(?!\$)(?P<dollars>(?:[^$`\\\n]|\\.|\\|\$(?!\$)|{_BREAK})++)\$\$(?!\$)
  | \\\[(?P<brackets>(?:[^`\\\n]|\\[^\[\]]|{_BREAK})++)\\\]
  | \\\((?P<parentheses>(?:[^`\\\n]|\\[^()]|{_BREAK})++)\\\)
  | (?<![A-Za-z0-9$])\$(?![\s,;:)"])(?P<dollar>(?:[^$`\\\n]|\\.)++)(?<![\s({{"/])\$
    (?:(?![A-Za-z0-9${{])|(?=(?:th|s)\b))
"""
_SCAN = re.compile(
    rf"""
    ^[ \t>]*+(?:(?:[-*+]|\d+[.)])[ ]+)?(?P<fence>`{{3,}}+(?=[^`\n]*$)|~{{3,}}+)
    (?s:.*?)(?:^[ \t>]*+(?P=fence)[`~]*[ \t]*$|\Z)
  | (?<!`)(?P<ticks>`{{1,3}}+)(?!`).+?(?<!`)(?P=ticks)(?!`)
  | https?://[^\s)]+
  | {FORMULA}
  | \\.
    """,
    re.MULTILINE | re.VERBOSE,
)
_NOTATION = re.compile(r"[\\^_={+<>]")
_PRICE = re.compile(r"[\d.,]++[kKMB]?(?:[^\w\s]*+\s++[^\W\d]{2}|.*(?:\*\*|[^\x00-\x7f]))")
_QUOTE_PREFIX = re.compile(r"\n[ \t]*>[ >]*")

_MACRO = re.compile(r"\\(?:[gex]?def|let|futurelet|[a-z]*command|Declare[A-Za-z]*)(?![A-Za-z])")
_SIZED = re.compile(r"\\(?:left|right|[bB]igg?[lr]?)(?![A-Za-z])\s*+(?:\\[A-Za-z]++|\\?.)")
_SYMBOL = re.compile(r"\\[A-Za-z]++|\\.|[\[\]]|[^\x00-\x7f]", re.DOTALL)
_SIMPLE_PAIR = re.compile(r"\([^(){}\\%]*+(?<![\^_])\)|\{[^(){}\\%]*+\}")

# The page's policy forbids style attributes, so the ones that math-core writes become classes.
_STYLE = re.compile(r' style="([^"]*)"')
_COLOR = re.compile(r"(?<!-)color: ?(#[0-9A-Fa-f]{6})")
_CLASSES = {
    "text-align: left": "m-left",
    "text-align: right": "m-right",
    "padding-left: 0": "m-flush-left",
    "padding-right: 0": "m-flush-right",
    "padding-left:1em": "m-gap",
    "width: 100%": "m-full",
    "width: 50%": "m-half",
    "border-top": "m-top",
    "border-bottom": "m-bottom",
    "border-left": "m-before",
    "border-right": "m-after",
}


def replace_formulas(markdown: str, replace: Callable[[str], str]) -> str:
    """Pass each formula outside code, delimiters included, through `replace`."""
    if "$" not in markdown and "\\" not in markdown:
        return markdown
    return _SCAN.sub(lambda found: replace(found[0]) if _is_formula(found) else found[0], markdown)


def _is_formula(found: re.Match[str]) -> bool:
    kind = found.lastgroup
    if kind in (None, "fence", "ticks"):
        return False
    latex = found[kind or 0]
    if kind == "parentheses" or (_NOTATION.search(latex) and not latex[0].isdigit()):
        return True
    if kind == "dollar":
        return "\\" in latex or not _PRICE.match(latex)
    # `$$` also rates restaurants, and `\[1\]` is how Markdown escapes brackets.
    alone = found.start() == 0 or found.string[found.start() - 1] == "\n"
    if kind == "brackets":
        return bool(_NOTATION.search(latex)) or latex[0].isspace()
    return alone or not re.search(r"^\s*[),|]|[^\W\d]{3}", latex) or bool(_NOTATION.search(latex))


def formula_html(source: str) -> str:
    """MathML for a formula with its delimiters, or its source if it cannot be converted."""
    from math_core import LatexError

    display = source.startswith(("$$", "\\["))
    edge = 2 if display or source.startswith("\\(") else 1
    latex = _QUOTE_PREFIX.sub("\n", source[edge:-edge])
    if len(latex) > MAX_FORMULA or latex.count("{") > MAX_BRACES or _may_hang(latex):
        return formula_source(source)
    try:
        mathml = _converter().convert_with_local_state(latex, displaystyle=display)
    except LatexError:
        return formula_source(source)
    mathml = _STYLE.sub(_style_as_attributes, mathml)
    return f'<span class="formula" tabindex="0">{mathml}</span>' if display else mathml


def formula_source(source: str) -> str:
    return f'<code class="latex">{escape(source)}</code>'


def _may_hang(latex: str) -> bool:
    """Whether too many brackets are not certainly closed. A macro could multiply them."""
    if _MACRO.search(latex):
        return True
    shape = "".join(_SYMBOL.sub(lambda s: _shape(s[0]), _SIZED.sub(r"\\.", latex)).split())
    for _ in range(MAX_UNCLOSED):
        if shape.count("(") <= MAX_UNCLOSED:
            return False
        shape = _SIMPLE_PAIR.sub("x", shape)
    return True


@lru_cache(maxsize=2000)
def _shape(symbol: str) -> str:
    """`(` or `)` for a bracket, a backslash for what could swallow one, and otherwise `x`."""
    from math_core import LatexError

    try:
        mathml = _converter().convert_with_local_state(symbol, displaystyle=False)
    except LatexError:
        return "\\"
    kinds = set(map(unicodedata.category, mathml))
    if "Ps" in kinds or symbol in (r"\lvert", r"\lVert") or not set("⌜⌞⎰").isdisjoint(mathml):
        return "("
    if "Pe" in kinds or symbol in (r"\rvert", r"\rVert"):
        return ")"
    return "x"


def _style_as_attributes(style: re.Match[str]) -> str:
    if color := _COLOR.search(style[1]):
        return f' mathcolor="{color[1]}"'
    return f' class="{" ".join(name for rule, name in _CLASSES.items() if rule in style[1])}"'


@cache
def _converter() -> "LatexToMathML":
    from math_core import LatexToMathML

    return LatexToMathML(fancy_error=False, max_expansions=200)

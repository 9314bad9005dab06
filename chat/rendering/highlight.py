"""Colouring code with Pygments, as a few short classes and as few elements as will do."""

import time
from functools import cache, lru_cache
from html import escape

from chat.rendering import lexers

MAX_CODE = 120_000
MAX_LINE = 2000  # Some lexers take quadratic time over one line.
MAX_LIVE_CODE = 2000
# Ordinary code takes a tenth of this. A lexer that is lost gets no more.
SECONDS_PER_CHARACTER = 20e-6

# The first prefix that matches a token's name gives its class in static/css/code.css.
_CLASSES = {
    "Comment.Preproc": "k",
    "Comment": "c",
    "Keyword.Constant": "n",
    "Keyword.Type": "t",
    "Keyword": "k",
    "Operator.Word": "k",
    "Literal.String": "s",
    "Literal.Number": "n",
    "Name.Function": "f",
    "Name.Decorator": "f",
    "Name.Attribute": "f",
    "Name.Class": "t",
    "Name.Exception": "t",
    "Name.Builtin": "t",
    "Name.Tag": "k",
    "Name.Constant": "n",
    "Generic.Inserted": "s",
    "Generic.Deleted": "d",
    "Generic.Heading": "f",
    "Generic.Subheading": "f",
    "Generic.Prompt": "c",
}


def highlight(code: str, language: str) -> str | None:
    """HTML in which no element spans lines, or None for code that stays plain."""
    if len(code) > MAX_CODE or max(map(len, code.split("\n"))) > MAX_LINE:
        return None
    if not lexers.load(language):
        return None
    return (_remembered if len(code) <= MAX_LIVE_CODE else _colour_when_warm)(code, language)


def is_quick(code: str, language: str) -> bool:
    """Whether the event loop can afford this. Loading a lexer alone takes tens of milliseconds."""
    return len(code) <= MAX_LIVE_CODE and language in lexers.loaded


def _colour(code: str, language: str) -> str | None:
    runs: list[tuple[str, list[str]]] = []
    current = None
    deadline = time.thread_time() + SECONDS_PER_CHARACTER * max(len(code), 500)
    tokens = lexers.loaded[language].get_tokens_unprocessed(code)
    for count, (_, token, text) in enumerate(tokens, 1):
        if not count % 256 and time.thread_time() > deadline:
            return None
        if (name := _class_of(token)) != current:
            current, texts = name, [text]
            runs.append((name, texts))
        else:
            texts.append(text)
    joined = [(name, "".join(texts)) for name, texts in runs]
    # A few lexers drop or rewrite text, and the code matters more than its colours.
    if "".join(text for _, text in joined) != code:
        return None
    return "".join(_span(name, escape(text, quote=False)) for name, text in joined)


def _colour_when_warm(code: str, language: str) -> str | None:
    """A first try may spend its time loading inner lexers, such as those for HTML's scripts."""
    return _colour(code, language) or _colour(code, language)


# What was coloured while a reply streamed is not coloured again when it ends.
_remembered = lru_cache(maxsize=2048)(_colour_when_warm)


def _span(name: str, html: str) -> str:
    if not name:
        return html
    return "\n".join(line and f'<span class="{name}">{line}</span>' for line in html.split("\n"))


@cache
def _class_of(token: tuple[str, ...]) -> str:
    name = ".".join(token)
    return next((short for prefix, short in _CLASSES.items() if name.startswith(prefix)), "")

"""The last step for all Markdown: only what the renderer itself writes gets through."""

import re
from functools import lru_cache

import nh3

DIAGRAM_PREFIX = "data:image/svg+xml;base64,"
LINK_PREFIXES = ("http://", "https://", "mailto:")

_HEADINGS = "h1 h2 h3 h4 h5 h6"
_MATHML = """math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts
    mroot mrow mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
_MATHML_ATTRIBUTES = """accent accentunder columnspan depth display displaystyle form height largeop
    linethickness lspace mathcolor mathvariant maxsize minsize movablelimits notation rspace
    scriptlevel stretchy symmetric voffset width"""
_ATTRIBUTES = {
    "bdi br code del details em hr section strong summary sup tbody thead tr": "",
    f"{_HEADINGS} blockquote p q table ul": "dir",
    "a": "href title id target aria-label dir",
    "button": "type popovertarget aria-label data-code data-artifact",
    "div": "tabindex role aria-label data-filename",
    "img": "src alt width height",
    "input": "checked disabled aria-label",
    "li": "id",
    "ol": "start dir",
    "pre": "tabindex",
    "span": "id popover tabindex title dir",
    "td th": "align",
    _MATHML: _MATHML_ATTRIBUTES,
}

MOST_KNOWN_TAGS = 60
LONGEST_PLAIN_TAG = 200
_TAG = re.compile(rf"<[^<>]{{0,{LONGEST_PLAIN_TAG}}}+>?")  # Every `<` begins one.
_PLAIN_TAG = re.compile(r'</?(?P<name>[a-z\d]+)(?: [a-z-]+="[\w .-]*")*>')
# A parser drops these outside a table.
_TABLE_PARTS = dict.fromkeys(["thead", "tbody", "tr", "th", "td"], "<table>")


def _check_address(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "href":
        return value if value.lower().startswith((*LINK_PREFIXES, "#fn")) else None
    if attribute == "src":
        return value if value.startswith(DIAGRAM_PREFIX) else None
    return value


_allowed = {tag: set(names.split()) for tags, names in _ATTRIBUTES.items() for tag in tags.split()}

_clean = nh3.Cleaner(
    tags=set(_allowed),
    attributes={**_allowed, "*": {"class"}},
    attribute_filter=_check_address,
    url_schemes={"http", "https", "mailto", "data"},
    set_tag_attribute_values={"input": {"type": "checkbox"}},
).clean


def sanitize(html: str) -> str:
    """Most HTML is text among a few dozen tags, and nh3 need judge each of those only once.

    Closing every tag is the renderer's job.
    """
    tags = set(_TAG.findall(html))
    if len(tags) <= MOST_KNOWN_TAGS and all(map(_is_harmless, tags)):
        return html.replace("&quot;", '"')  # As nh3 writes it.
    return _clean(html)


@lru_cache(maxsize=1024)
def _is_harmless(tag: str) -> bool:
    """Whether it is spelt so plainly that it has only one reading, and nh3 keeps it as it is."""
    plain = _PLAIN_TAG.fullmatch(tag)
    if plain is None or plain["name"] in _MATHML.split():  # Inside these, other rules hold.
        return False
    opening = tag.replace("</", "<")
    return opening in _clean(_TABLE_PARTS.get(plain["name"], "") + opening)

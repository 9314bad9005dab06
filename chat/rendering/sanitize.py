"""Sanitises rendered Markdown with nh3: only what the renderer itself writes gets through."""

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
    "li": "id value",
    "ol": "start dir",
    "pre": "tabindex",
    "span": "id popover tabindex title dir",
    "td th": "align",
    _MATHML: _MATHML_ATTRIBUTES,
}


def _check_address(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "href":
        return value if value.lower().startswith((*LINK_PREFIXES, "#fn")) else None
    if attribute == "src":
        return value if value.startswith(DIAGRAM_PREFIX) else None
    return value


_allowed = {tag: set(names.split()) for tags, names in _ATTRIBUTES.items() for tag in tags.split()}

sanitize = nh3.Cleaner(
    tags=set(_allowed),
    attributes={**_allowed, "*": {"class"}},
    attribute_filter=_check_address,
    url_schemes={"http", "https", "mailto", "data"},
    set_tag_attribute_values={"input": {"type": "checkbox"}},
).clean

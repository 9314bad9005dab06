"""Finds bare web and mail addresses in HTML text."""

import re
from html import escape, unescape

# These scripts put no space between an address and the words after it. So their letters belong to
# an address only where a part of it begins, as in `/wiki/東京`.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"
_CHARACTER = rf"[!#-%'-;=?-_a-~]|&amp;|(?<=[/=#_(:-])[{_UNSPACED}]++|[^\W{_UNSPACED}]"
ADDRESS = (
    rf"(?<![A-Za-z0-9._+-])(?:(?i:https?://|www\.)\w(?:{_CHARACTER})*+"
    r"|[A-Za-z0-9._+-]{1,64}+@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++(?<![\d-]))"
)
_TRAILING = re.compile(r"[.,:;!?*_~')\]]")


def split_address(html: str) -> tuple[str, str, str]:
    """Splits a match of ADDRESS into where it leads, its text, and the punctuation after it."""
    text = unescape(html)
    unopened = {")": text.count(")") - text.count("("), "]": text.count("]") - text.count("[")}
    end = len(text)
    while _TRAILING.match(last := text[end - 1]) and unopened.get(last, 1) > 0:
        if last in unopened:
            unopened[last] -= 1
        end -= 1
    label = escape(text[:end])
    scheme = "" if "://" in text[:8] else "http://" if text[:4].lower() == "www." else "mailto:"
    return scheme + label, label, escape(text[end:])

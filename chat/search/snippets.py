"""The original text around a match, with the matching words marked."""

import re
from bisect import bisect_left, bisect_right
from html import escape
from itertools import accumulate

from django.utils.safestring import SafeString

from chat.claude.blocks import storable
from chat.search.words import LONGEST_WORD, UNSPACED, Query, composed, fold

BEFORE = 60
LENGTH = 220
LONGEST_CUT_WORD = 20
PIECE = 512
# A class as wide as `UNSPACED` takes milliseconds to compile, so queries' patterns do without it.
WORD_CHARACTER = re.compile(f"[^ {UNSPACED}]")


def snippet(text: str, query: Query) -> SafeString:
    text = composed(storable(text)).strip()
    start = max(0, _first_match(text, query) - BEFORE) if len(text) > LENGTH else 0
    end = start + LENGTH
    if start:
        start = text.find(" ", start, start + LONGEST_CUT_WORD) + 1 or start
    if end < len(text):
        end = max(text.rfind(" ", end - LONGEST_CUT_WORD, end), 0) or end
    html = _marked(" ".join(text[start:end].split()), query)
    return SafeString(("… " if start else "") + html + (" …" if end < len(text) else ""))


def _matches(folded: str, query: Query) -> list[tuple[int, int]]:
    """Where each part of the query occurs in a folded text, a few times at most."""
    spans = []
    for needle in filter(None, [*query.words, *query.runs, query.prefix]):
        may_start_inside = needle in query.runs
        may_go_on = may_start_inside or needle == query.prefix or len(needle) == LONGEST_WORD
        found, start = 0, folded.find(needle)
        while start >= 0 and found < LENGTH // len(needle) // 4 + 1:
            end = start + len(needle)
            starts_well = may_start_inside or not (
                start and WORD_CHARACTER.match(folded, start - 1)
            )
            if starts_well and (may_go_on or not WORD_CHARACTER.match(folded, end)):
                spans.append((start, end))
                found += 1
            start = folded.find(needle, end)
    return sorted(spans)


def _first_match(text: str, query: Query) -> int:
    """Where the longest part of the query first occurs: it is the likeliest to be rare."""
    pieces = [fold(text[start : start + PIECE]) for start in range(0, len(text), PIECE)]
    spans = _matches("".join(pieces), query)
    found, _ = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
    starts = [0, *accumulate(map(len, pieces[:-1]))]
    index = bisect_right(starts, found) - 1
    piece = text[index * PIECE : (index + 1) * PIECE]
    return index * PIECE + _original(piece, found - starts[index])


def _original(text: str, folded_offset: int) -> int:
    """The character of `text` that gave the folded one at this offset."""
    if text.isascii():
        return folded_offset
    return bisect_left(range(len(text)), folded_offset + 1, key=lambda i: len(fold(text[: i + 1])))


def _marked(text: str, query: Query) -> str:
    html, done = [], 0
    for folded_start, folded_end in _matches(fold(text), query):
        start = max(done, _original(text, folded_start))
        end = _original(text, folded_end - 1) + 1
        if start < end:
            html += [escape(text[done:start]), "<mark>", escape(text[start:end]), "</mark>"]
            done = end
    return "".join([*html, escape(text[done:])])

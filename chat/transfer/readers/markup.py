"""Tools fold thinking, calls and their own context into text, between tags; we fence code."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

ATTRIBUTE = re.compile(r'(?<![\w-])([\w-]+)="([^"]*)"')


class Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    content: str


def split_elements(source: str, opening: re.Pattern[str]) -> Iterator[str | Element]:
    """`opening` captures the tag and its attributes. One left open runs to the end."""
    at = 0
    while found := opening.search(source, at):
        yield source[at : found.start()]
        closing = f"</{found[1]}>"
        end = source.find(closing, found.end())
        end = len(source) if end < 0 else end
        attributes = {name: html.unescape(value) for name, value in ATTRIBUTE.findall(found[2])}
        yield Element(found[1], attributes, source[found.end() : end])
        at = end + len(closing)
    yield source[at:]


def fenced(content: str, language: str = "") -> str:
    fence = "`" * (max(map(len, re.findall("`{3,}", content)), default=2) + 1)
    language = re.sub(r"[^\w+#-]", "", language)
    return f"{fence}{language}\n{content.strip(chr(10))}\n{fence}\n\n"

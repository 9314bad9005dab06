"""An open code fence. Its text goes to the page as it comes, and needs no rendering."""

import re

from chat.rendering.code import PIECE_LINES
from chat.rendering.highlight import MAX_LIVE_CODE
from chat.rendering.markdown import CITATION_MARK

_MAYBE_CLOSING = re.compile(r" {0,3}(?:[`~]{1,200}\s{0,200})?")


class LiveCode:
    def __init__(self, opening: str, fence: str) -> None:
        # The whole block as Markdown, for as long as it is short enough to colour when it closes.
        self.source: str | None = opening
        self.is_formula = opening[len(fence) :].lower().split()[:1] == ["math"]
        self._closing = re.compile(rf"\n {{0,3}}{fence[0]}{{{len(fence)},}}[ \t\r]*\n")
        self._held = "\n"  # The start of a line that may close the fence, after its line break.
        self._lines = 0

    def read(self, text: str) -> tuple[str, str | None]:
        """Split text into code to show and, once the fence has closed, what follows it."""
        text, shown = self._held + text, 1 if self._held else 0
        rest, end = None, len(text)
        self._held = ""
        if closing := self._closing.search(text):
            rest, end = text[closing.end() :], closing.start() + 1
        elif (line := text.rfind("\n") + 1) and _MAYBE_CLOSING.fullmatch(text, line):
            self._held, end = text[line - 1 :], line
        code = CITATION_MARK.sub("", text[shown:end])
        if self.source is not None:
            fits = len(self.source) + len(code) <= MAX_LIVE_CODE
            self.source = self.source + code if fits else None
        return code, rest

    def pieces(self, code: str) -> list[tuple[str, str]]:
        """Code as "text" for the current piece of the block, and as each new "piece"."""
        changes = []
        while code:
            kind = "piece" if self._lines == PIECE_LINES else "text"
            self._lines %= PIECE_LINES
            room = PIECE_LINES - self._lines
            *lines, rest = code.split("\n", room)
            end = len(code) - len(rest) if len(lines) == room else len(code)
            changes.append((kind, code[:end]))
            self._lines += len(lines)
            code = code[end:]
        return changes

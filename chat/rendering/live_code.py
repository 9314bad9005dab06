"""An open code fence. Its text goes to the page as it comes, and needs no rendering."""

import re

from chat.rendering.code import PIECE_LINES
from chat.rendering.fences import Fence
from chat.rendering.highlight import MAX_LIVE_CODE
from chat.rendering.markdown import CITATION_MARK

TAIL = 200
_MAYBE_FENCE = re.compile(r" {0,20}(?:[`~]{1,2}|[`~]{3}.{0,200})?")
_FENCE_LINE = re.compile(r"\n( *+[`~]{3}.*)(?=\n)")


class LiveCode:
    def __init__(self, fence: Fence) -> None:
        self.fence = fence
        self.code: str | None = ""  # All of it, while it is short enough to render when it closes.
        self._held = "\n"  # The start of a line that may close the fence, after its line break.
        self._lines = 0
        self._tail = ""  # The end of what was shown.

    @property
    def is_holding(self) -> bool:
        return bool(self._held.strip())

    def read(self, text: str) -> tuple[str, str | None]:
        """Splits text into code to show and, once the fence has closed, what follows it."""
        text, shown = self._held + text, 1 if self._held else 0
        rest, end = None, len(text)
        self._held = ""
        lines = _FENCE_LINE.finditer(text)
        if closing := next((line for line in lines if self._is_closed_by(line)), None):
            rest, end = text[closing.end() + 1 :], closing.start() + 1
        elif (line := text.rfind("\n") + 1) and _MAYBE_FENCE.fullmatch(text, line):
            self._held, end = text[line - 1 :], line
        code = CITATION_MARK.sub("", text[shown:end])
        self._tail = (self._tail + code)[-TAIL:]
        if self.code is not None:
            self.code = self.code + code if len(self.code) + len(code) <= MAX_LIVE_CODE else None
        return code, rest

    def _is_closed_by(self, line: re.Match[str]) -> bool:
        text, start = line.string, line.start()
        shown = self._tail.removesuffix("\n") if text.startswith("\n") else self._tail
        before = (shown + text[max(start - TAIL, 0) : start]).rpartition("\n")[2]
        return self.fence.is_closed_by(line[1], before if start or self._tail else None)

    def pieces(self, code: str) -> list[tuple[str, str]]:
        """Splits code into "text" for the block's current piece, and each new "piece"."""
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

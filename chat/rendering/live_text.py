"""One growing Markdown text, turned into small changes to the page.

Only the open block is kept as source. A block is settled, and never looked at again, once a line
shows that nothing later can belong to it. A cut in the wrong place costs little, since the whole
reply is rendered once more when it ends.
"""

import re
from typing import Any

from chat.rendering.citations import attach
from chat.rendering.code import PIECE_LINES
from chat.rendering.markdown import Markdown
from chat.rendering.mend import mend
from chat.rendering.values import MARK

Op = list[Any]

# An open block waits one more frame for each so many characters, which levels its cost per frame.
CHARACTERS_PER_FRAME = 1500
MAX_OPEN = 24_000  # A longer block is cut, and shown in pieces until the reply ends.
MAX_INTAKE = 8000  # Text taken in one frame. The rest of a burst waits.

_FENCE = re.compile(r"([ \t>]*+(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}+(?=[^`]*$)|~{3,}+)(.*)")
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)])(?:[ \t]|$)")
_MAYBE_ITEM = re.compile(r"[-*+]|\d{1,9}[.)]?")
_TABLE_HEAD = re.compile(r".*\|.*\n[-|: ]+\n")
_NOT_PLAIN = re.compile(rf"[\0-\x1f\\`*_~\[\]<>&$|#@/{MARK}]|www\.")
_ENDS_IN_WORDS = re.compile(r"[^>]</(?:p|li|h\d)>(?:</(?:li|ul|ol|blockquote)>)*\Z")


class LiveText:
    def __init__(self, part: int, markdown: Markdown) -> None:
        self.behind = False
        self._part = part
        self._markdown = markdown
        self._waiting = ""  # Text not yet taken in.
        self._source = ""  # The open block.
        self._changed = False
        self._frames = 0

        # What the lines of the open block up to `_scanned` have shown.
        self._scanned = 0
        self._fence = ""
        self._in_list = self._after_blank = False
        # A fence at the margin is appended to: `_shown` of its source, in `_lines` lines, so far.
        self._shown: int | None = None
        self._lines = 0
        # The spaces owed before words are appended to a paragraph, or None if they cannot be.
        self._gap: str | None = None

        # What the page has: settled HTML, the open block's HTML, and what was appended to that.
        self._settled: list[str] = []
        self._html = ""
        self._appended: list[Op] = []

    def write(self, text: str) -> None:
        self._waiting += text

    def cite(self, marks: str) -> None:
        if self._waiting.strip(" \t\r\n|"):
            self._waiting = attach(self._waiting, marks)
        elif not self._fence:
            self._source = attach(self._source, marks)
            self._scanned = min(self._scanned, self._source.rfind("\n", 0, self._scanned) + 1)
            self._changed, self._gap = True, None

    def update(self, ops: list[Op], *, ended: bool, flush: bool) -> None:
        """Add this frame's changes to `ops`."""
        while self._waiting:
            text, self._waiting = self._waiting[:MAX_INTAKE], self._waiting[MAX_INTAKE:]
            self._take(text, ops)
            if not flush:
                break
        if ended and not self._waiting:
            self._settle(len(self._source), ops)
        elif self._changed:
            self._frames += 1
            if self._shown is not None:
                self._append_code(ops)
            elif flush or self._frames > len(self._source) // CHARACTERS_PER_FRAME:
                self._render_open(ops)
        self.behind = self._changed or bool(self._waiting)

    def snapshot(self) -> list[Op]:
        ops: list[Op] = []
        if self._settled:
            ops.append(["settle", self._part, 0, "".join(self._settled)])
        if self._html:
            ops.append(["open", self._part, 0, self._html])
        return ops + [list(op) for op in self._appended]

    def _take(self, text: str, ops: list[Op]) -> None:
        source = self._source
        self._source += text
        if self._gap is not None and len(source) < MAX_OPEN:
            last_word = source[max(source.rfind(" ", -80), source.rfind("\n", -80), 0) :][-80:]
            if not _NOT_PLAIN.search(last_word.lstrip() + text):
                self._append("text", self._gap + text, ops)
                self._gap = ""
                return
        self._changed, self._gap = True, None
        self._scan(ops)
        if len(self._source) > MAX_OPEN and self._shown is None:
            self._cut(ops)

    def _scan(self, ops: list[Op]) -> None:
        """Read the new lines, and settle what they leave behind."""
        done = 0
        while (end := self._source.find("\n", start := self._scanned)) >= 0:
            line = self._source[start:end]
            self._scanned = end + 1
            fence = _FENCE.match(line) if "```" in line or "~~~" in line else None
            if self._fence:
                if fence and self._closes(fence):
                    self._fence = ""
                    if self._shown is not None:
                        self._settle(end + 1, ops)
            elif not line or line.isspace():
                self._after_blank = True
            elif fence and not fence[1]:
                self._settle(start, ops)
                done, self._fence, self._shown = 0, fence[2], 0
            else:
                if self._starts_block(line):
                    done, self._in_list = start, False
                self._in_list = self._in_list or bool(_ITEM.match(line.lstrip()))
                self._after_blank = False
                self._fence = fence[2] if fence else ""
        if not self._fence:
            line = self._source[start : start + 12]
            if line and not _MAYBE_ITEM.fullmatch(line) and self._starts_block(line):
                done, self._in_list, self._after_blank = start, False, False
        if done:
            self._settle(done, ops)

    def _closes(self, fence: re.Match[str]) -> bool:
        in_place = self._shown is None or fence[1] in ("", " ", "  ", "   ")
        return in_place and fence[2].startswith(self._fence) and not fence[3].strip()

    def _starts_block(self, line: str) -> bool:
        if not self._after_blank or line[0].isspace():
            return False
        return not (self._in_list and _ITEM.match(line))

    def _cut(self, ops: list[Op]) -> None:
        """Settle most of an overlong block. A table or fence goes on under the same head."""
        source = self._source
        head = table[0] if (table := _TABLE_HEAD.match(source[:2000])) else ""
        self._settle(self._scanned if self._scanned > MAX_OPEN // 2 else len(source), ops)
        if self._fence:
            head = f"{self._fence}\n"
        self._source, self._scanned = head + self._source, len(head)

    def _settle(self, end: int, ops: list[Op]) -> None:
        if not end:
            return
        source, self._source = self._source[:end], self._source[end:]
        html = self._markdown.render(source)
        if html or self._html:
            ops.append(self._edit("settle", html))
            self._settled.append(html)
        self._html, self._appended = "", []
        self._scanned = max(self._scanned - end, 0)
        if self._shown is not None:
            self._in_list = self._after_blank = False
        self._shown, self._gap = None, None
        self._changed = bool(self._source)

    def _render_open(self, ops: list[Op]) -> None:
        source = self._source
        if self._fence:
            mended = source[: self._code_end()]
        elif _FENCE.match(source, self._scanned):
            mended = source[: self._scanned]
        else:
            mended = mend(source)
        html = self._markdown.render(mended, settled=False) if mended else ""
        self._show(html, ops)
        words = source.rstrip(" ")
        is_whole = mended == source and not self._fence and not words.endswith("\n")
        self._gap = source[len(words) :] if is_whole and _ENDS_IN_WORDS.search(html[-80:]) else None

    def _show(self, html: str, ops: list[Op]) -> None:
        if html != self._html or self._appended:
            ops.append(self._edit("open", html))
        self._html, self._appended = html, []
        self._changed, self._frames = False, 0

    def _append_code(self, ops: list[Op]) -> None:
        if not self._shown:
            self._shown, self._lines = self._source.index("\n") + 1, 0
            self._show(self._markdown.render(self._source[: self._shown], settled=False), ops)
        end = self._code_end()
        code, self._shown = self._source[self._shown : end], max(end, self._shown)
        if MARK in code:
            code = re.sub(f"<{MARK}.*?{MARK}>", "", code)
        while code:
            starts_piece = self._lines == PIECE_LINES
            self._lines %= PIECE_LINES
            *lines, rest = code.split("\n", room := PIECE_LINES - self._lines)
            rest = rest if len(lines) == room else ""
            self._append("piece" if starts_piece else "text", code[: len(code) - len(rest)], ops)
            self._lines += len(lines)
            code = rest
        self._changed = False

    def _code_end(self) -> int:
        """Where the code ends, short of a last line that may turn out to close the fence."""
        line = self._source[self._scanned : self._scanned + 200]
        return len(self._source) if line.strip(" \t>`~") else self._scanned

    def _append(self, kind: str, text: str, ops: list[Op]) -> None:
        ops.append([kind, self._part, text])
        if kind == "text" and self._appended:
            self._appended[-1][2] += text
        else:
            self._appended.append([kind, self._part, text])

    def _edit(self, kind: str, html: str) -> Op:
        """Send only what follows the start that the new HTML shares with the old."""
        old = self._html
        low, high = 0, min(len(old), len(html))
        while high - low > 8:
            middle = (low + high) // 2
            low, high = (middle, high) if html.startswith(old[:middle]) else (low, middle)
        # JavaScript counts in UTF-16.
        shared = low if html.isascii() else len(html[:low].encode("utf-16-le")) // 2
        return [kind, self._part, shared, html[low:]]

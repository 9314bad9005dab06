"""One growing Markdown text, turned into small changes to the page.

Only the open block is kept as source. A block is settled, and never looked at again, once a line
shows that nothing later can belong to it. A cut in the wrong place costs little, since the whole
reply is rendered once more when it ends.
"""

import re

from chat.rendering.citations import attach
from chat.rendering.close_markdown import close_markdown
from chat.rendering.fences import FENCE, Fence
from chat.rendering.live_code import LiveCode
from chat.rendering.live_markdown import LiveMarkdown, Op
from chat.rendering.markdown import PARAGRAPH
from chat.rendering.pieces import piece_rows
from chat.rendering.untrusted import MARK

# An open block waits one more frame for each so many characters, which levels its cost per frame.
CHARACTERS_PER_FRAME = 1500
MAX_OPEN = 16_000  # A longer block is cut, and shown in pieces until the reply ends.
MAX_INTAKE = 4000  # Text taken in one frame. The rest of a burst waits.
FLUSH_FRAMES = 5  # How many frames' text a flush takes.

_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)])(?:[ \t]|$)")
_MAYBE_ITEM = re.compile(r"[-*+]|\d{1,9}[.)]?")
_TABLE_HEAD = re.compile(r"^.*\n([-: ]*\|[-|: ]+)\n", re.MULTILINE)
_NOT_PLAIN = re.compile(rf"[\0-\x1f\\`*_~\[\]<>&$|#@/{MARK}]|www\.")
_ENDS_IN_WORDS = re.compile(r"[^>]</(?:p|li|h\d)>(?:</(?:li|ul|ol|blockquote)>)*\Z")


class LiveText:
    def __init__(self, part: int, markdown: LiveMarkdown) -> None:
        self.behind = False
        self._part = part
        self._markdown = markdown
        self._waiting = ""  # Text not yet taken in.
        self._source = ""  # The open block, unless that is `_code`.
        self._code: LiveCode | None = None
        self._changed = False
        self._frames = 0
        # The spaces owed before words are appended to the open block, or None if they cannot be.
        self._gap: str | None = None

        # What the lines of the open block have shown, up to `_scanned`.
        self._scanned = 0
        self._inner_fence: Fence | None = None
        self._in_list = self._after_blank = False

        # What the page has: settled blocks, the open block's HTML, and what was appended to that.
        self._settled: list[Op] = []
        self._html = ""
        self._appended: list[Op] = []

    def write(self, text: str) -> None:
        self._waiting += text

    def cite(self, marks: str) -> None:
        """Put citation marks after the text so far."""
        if self._waiting.strip(" \t\r\n|"):
            self._waiting = attach(self._waiting, marks)
        elif not (self._code or self._inner_fence):
            self._source = attach(self._source, marks)
            self._scanned = self._source.rfind("\n") + 1
            self._changed, self._gap = True, None

    def update(self, ops: list[Op], *, ended: bool, flush: bool) -> None:
        """Add this frame's changes to `ops`."""
        for _ in range(FLUSH_FRAMES if flush else 1):
            text, self._waiting = self._waiting[:MAX_INTAKE], self._waiting[MAX_INTAKE:]
            while text:
                text = (
                    self._take_code(self._code, text, ops) if self._code else self._take(text, ops)
                )
        if ended and not self._waiting:
            if self._code and self._code.is_holding:
                self._take_code(self._code, "\n", ops)
            if self._code:
                self._close_code(self._code, ops)
            self._settle(len(self._source), ops)
        elif self._changed:
            self._frames += 1
            if flush or self._frames > len(self._source) // CHARACTERS_PER_FRAME:
                self._render_open(ops)
        self.behind = self._changed or bool(self._waiting)

    def snapshot(self) -> list[Op]:
        return [list(op) for op in (*self._settled, *self._open_ops())]

    def _open_ops(self) -> list[Op]:
        return [["open", self._part, 0, self._html], *self._appended] if self._html else []

    def _take(self, text: str, ops: list[Op]) -> str:
        """Add text to the open block. Returns what is left when a code fence opens."""
        source = self._source
        self._source += text
        if self._gap is not None and len(source) < MAX_OPEN:
            last_word = source[-80:].rpartition(" ")[2].rpartition("\n")[2]
            if not _NOT_PLAIN.search(last_word + text):
                self._append("text", self._gap + text, ops)
                self._gap = ""
                return ""
        self._changed, self._gap = True, None
        rest = self._scan(ops)
        if "|" in text:
            self._settle_table_pieces(ops)
        if len(self._source) > MAX_OPEN:
            self._cut(ops)
        return rest

    def _scan(self, ops: list[Op]) -> str:
        """Read the new lines, and settle what they leave behind."""
        done = 0
        while (end := self._source.find("\n", start := self._scanned)) >= 0:
            line = self._source[start:end]
            self._scanned = end + 1
            fence = FENCE.match(line) if "```" in line or "~~~" in line else None
            if self._inner_fence:
                if self._inner_fence.is_closed_by(line):
                    self._inner_fence = None
            elif not line or line.isspace():
                self._after_blank = True
            elif fence and not fence["indent"]:
                return self._open_code(start, fence, ops)
            else:
                if self._starts_block(line):
                    done, self._in_list = start, False
                self._in_list = self._in_list or bool(_ITEM.match(line.lstrip()))
                self._after_blank = False
                self._inner_fence = Fence(fence) if fence else None
        line = self._source[start : start + 12]
        if line and self._starts_block(line) and not _MAYBE_ITEM.fullmatch(line):
            done, self._in_list, self._after_blank = start, False, False
        self._settle(done, ops)
        return ""

    def _starts_block(self, line: str) -> bool:
        if not self._after_blank or line[0].isspace():
            return False
        return not (self._in_list and _ITEM.match(line))

    def _table_head(self) -> re.Match[str] | None:
        return None if self._inner_fence else _TABLE_HEAD.search(self._source, 0, 2000)

    def _settle_table_pieces(self, ops: list[Op]) -> None:
        """Cut a long table where the finished reply will, so that the end changes nothing."""
        while not self._in_list and (table := self._table_head()):
            rows = piece_rows(table[1].strip("| ").count("|") + 1)
            rest = self._source[table.end() : self._scanned].split("\n", rows)[-1]
            if self._source.count("\n", table.end()) <= rows or "|" not in rest:
                return
            self._settle(self._scanned - len(rest), ops)
            self._source, self._scanned = table[0] + self._source, len(table[0]) + len(rest)

    def _cut(self, ops: list[Op]) -> None:
        """Settle most of an overlong block. A table or fence goes on under the same head."""
        head = table[0] if (table := self._table_head()) else ""
        self._settle(self._scanned if self._scanned > MAX_OPEN // 2 else len(self._source), ops)
        if self._inner_fence:
            head = self._inner_fence.marks[:100] + "\n"
        self._source, self._scanned = head + self._source, len(head)

    def _open_code(self, start: int, fence: re.Match[str], ops: list[Op]) -> str:
        rest = self._source[self._scanned :]
        self._settle(start, ops)
        self._source, self._scanned = "", 0
        self._in_list = self._after_blank = False
        self._code = LiveCode(Fence(fence))
        self._show(self._markdown.render_open(fence[0]), ops)
        return rest

    def _take_code(self, block: LiveCode, text: str, ops: list[Op]) -> str:
        """Append text to the open code. Returns what is left when the fence closes."""
        code, rest = block.read(text)
        for kind, piece in block.pieces(code):
            self._append(kind, piece, ops)
        if rest is not None:
            self._close_code(block, ops)
        return rest or ""

    def _close_code(self, block: LiveCode, ops: list[Op]) -> None:
        self._code = None
        if block.code and block.fence.language == "math":
            self._settle_as(self._markdown.render(f"```math\n{block.code}"), ops)
        else:
            if block.code:
                self._markdown.colour_later(block.code, block.fence.language)
            ops.append(["close", self._part])
            self._settled += [*self._open_ops(), ["close", self._part]]
            self._html, self._appended = "", []

    def _settle(self, end: int, ops: list[Op]) -> None:
        if end:
            source, self._source = self._source[:end], self._source[end:]
            self._scanned = max(self._scanned - end, 0)
            self._changed, self._gap = bool(self._source), None
            self._settle_as(self._markdown.render(source) if source.strip("\n") else "", ops)

    def _settle_as(self, html: str, ops: list[Op]) -> None:
        if html or self._html:
            ops.append(self._edit("settle", html))
            last = self._settled[-1] if self._settled else None
            if last and last[0] == "settle" and len(last[3]) < MAX_OPEN:
                last[3] += html  # A snapshot is quicker to apply as a few large changes.
            else:
                self._settled.append(["settle", self._part, 0, html])
        self._html, self._appended = "", []

    def _render_open(self, ops: list[Op]) -> None:
        source, last_line = self._source, self._source[self._scanned :]
        if source[:1].isalpha() and not _NOT_PLAIN.search(source):
            words = source.rstrip(" ")
            self._show(f"{PARAGRAPH}{words}</p>", ops)
            self._gap = source[len(words) :]
            return
        if self._inner_fence:
            closed = source if last_line.strip(" \t>`~") else source[: self._scanned]
        else:
            closed = source[: self._scanned] if FENCE.match(last_line) else close_markdown(source)
        html = self._markdown.render_open(closed) if closed else ""
        self._show(html, ops)
        words = last_line.rstrip(" ")
        if words and closed == source and _ENDS_IN_WORDS.search(html[-80:]):
            self._gap = last_line[len(words) :]

    def _show(self, html: str, ops: list[Op]) -> None:
        if html != self._html or self._appended:
            ops.append(self._edit("open", html))
        self._html, self._appended = html, []
        self._changed, self._frames = False, 0

    def _append(self, kind: str, text: str, ops: list[Op]) -> None:
        ops.append([kind, self._part, text])
        if kind == "text" and self._appended and len(self._appended[-1][2]) < MAX_OPEN:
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

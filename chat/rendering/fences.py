"""Finds where a code fence ends, for the live and the stored rendering alike."""

import re

FENCE = re.compile(
    r"(?P<indent>[ \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?)"
    r"(?P<marks>`{3,}+(?=[^`]*+$)|~{3,}+)(?P<info>.*)"
)


class Fence:
    """An open fence. Claude writes Markdown files, fences and all, inside one of equal length."""

    def __init__(self, opening: re.Match[str]) -> None:
        self.marks = opening["marks"]
        self.language = (opening["info"].lower().split() or [""])[0]
        self.holds_markdown = self.language in ("markdown", "md", "mdx")
        self._indent = len(opening["indent"])
        self._inner = 0

    def is_closed_by(self, line: str, before: str | None = None, after: str | None = None) -> bool:
        """Tells whether a line ends the block. It counts inner fences, so ask once for each.

        An inner fence that names no language is told from the end by the lines around it.
        """
        found = FENCE.match(line)
        if not found or not found["marks"].startswith(self.marks):
            return False
        if found["info"].strip():
            self._inner += self.holds_markdown
        elif self._inner:
            self._inner -= 1
        elif self.holds_markdown and _opens_code(before, after):
            self._inner = 1
        else:
            indent = found["indent"]
            return len(indent) < self._indent + 4 and not indent.strip(
                " \t>" if self._indent else " "
            )
        return False


def _opens_code(before: str | None, after: str | None) -> bool:
    """Whether a fence between these two lines opens a code block.

    Code follows a gap, a heading or a colon, and begins at once. None is an unknown line.
    """
    if before is None or (after is not None and not after.strip()):
        return False
    before = before.strip()
    return not before or before.startswith("#") or before.rstrip("*").endswith(":")

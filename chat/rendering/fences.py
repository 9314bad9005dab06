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

    def is_closed_by(self, line: str) -> bool:
        """Tells whether a line ends the block. It counts inner fences, so ask once for each."""
        found = FENCE.match(line)
        if not found or not found["marks"].startswith(self.marks):
            return False
        if found["info"].strip():
            self._inner += self.holds_markdown
        elif self._inner:
            self._inner -= 1
        else:
            indent = found["indent"]
            return len(indent) < self._indent + 4 and not indent.strip(
                " \t>" if self._indent else " "
            )
        return False

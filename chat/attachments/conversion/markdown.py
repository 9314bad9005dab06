"""Writes what anydoc read as Markdown, with sheets as CSV.

anydoc's own Markdown is made to be rendered: it escapes the text (`C:\\dir`), turns clause numbers
into bullets, and leaves no trace of a picture.
"""

import re
from collections.abc import Iterable

import anydoc

from .markup import spell_scripts
from .sheets import as_csv

ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}


def read(content: bytes, kind: anydoc.Format) -> str:
    document = anydoc.to_document(content, kind)
    texts = {note.id: _blocks(note.blocks, kind) for note in document.notes}
    notes = (f"[^{mark}]: {text}" for mark, text in texts.items() if text)
    return spell_scripts("\n\n".join([_blocks(document.blocks, kind), *notes]))


def _blocks(blocks: Iterable[anydoc.Block] | None, kind: str, between: str = "\n\n") -> str:
    return between.join(filter(None, (_block(block, kind) for block in blocks or ())))


def _block(block: anydoc.Block, kind: str) -> str:
    if table := block.table:
        return _table(table, kind)
    if items := block.list:
        return "\n".join(
            f"{item.marker_label or _label(items.marker, number)} "
            + _blocks(item.blocks, kind, "\n").replace("\n", "\n    ")
            for number, item in enumerate(items.items, items.start)
        )
    match block.kind:
        case "heading":
            return f"{'#' * (block.level or 1)} {_inlines(block.content).strip()}"
        case "block_quote":
            start = "> Notes: " if kind in ("ppt", "pptx", "odp") else "> "
            return start + _blocks(block.blocks, kind).replace("\n", "\n> ")
        case "code_block":
            return f"```{block.lang or ''}\n{block.text}\n```"
        case "math":
            return f"$${block.text}$$"
        case "rule":
            return "---"
    return _inlines(block.content).strip()


def _table(table: anydoc.Table, kind: str) -> str:
    rows = [[_blocks(s.cell and s.cell.blocks, kind, "\n") for s in row] for row in table.grid]
    if kind in ("xlsx", "ods"):
        return as_csv(rows).rstrip("\n")
    rows = [[re.sub(r"\n+", "<br>", text).replace("|", "\\|") for text in row] for row in rows]
    width = max(map(len, rows), default=0)
    rows.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in rows)


def _label(marker: str, number: int) -> str:
    label = ""
    if marker.endswith("alpha") and number > 0:
        label = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif marker.endswith("roman"):
        for value, sign in ROMAN.items():
            count, number = divmod(number, value)
            label += sign * count
    label = label.upper() if marker.startswith("upper") else label
    return "-" if marker == "bullet" else f"{label or number}."


def _inlines(inlines: Iterable[anydoc.Inline] | None) -> str:
    return "".join(map(_inline, inlines or ()))


def _inline(inline: anydoc.Inline) -> str:
    match inline.kind:
        case "link":
            text, target = _inlines(inline.content), inline.target
            address = target.value if target and target.kind != "anchor" else text
            return text if address == text else f"[{text}]({address})"
        case "image":
            return f"[Picture: {inline.alt}]" if inline.alt else "[Picture]"
        case "note_ref":
            return f"[^{inline.note_id}]"
        case "line_break":
            return "\n"
        case "math":
            return f"${inline.text}$"
        case "checkbox":
            return "☒" if inline.checked else "☐"
    text = inline.text or ""
    return f"~~{text}~~" if inline.style and inline.style.strike and text.strip() else text

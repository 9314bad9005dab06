"""A Word document as Markdown, in reading order, with tracked changes as if accepted.

python-docx's paragraphs skip tracked insertions, content controls, text boxes, equations and
notes. So the XML is walked here, where unknown elements give up their text.
"""

import io
import re
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from .word_lists import Lists, W, value_of
from .word_parts import Part
from .word_symbols import check_box, is_on, symbol

Element = Any

RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
# `Fallback` repeats its sibling for older programs; names ending in "Pr" hold only properties.
SKIPPED = ("del", "moveFrom", "Fallback", "instrText", "rt")
CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
SIGNS = {"sym": symbol, "checkBox": check_box}
NOTES = {"footnote": "^", "endnote": "^end", "comment": "^comment"}
# The parts of an equation, between the signs that keep their meaning on one line.
MATHS = {"num": "({})/", "den": "({})", "sup": "^({})", "sub": "_({})", "rad": "√({})", "d": "({})"}
HEADING = re.compile(r"heading ([1-9])", re.IGNORECASE)


def read(content: bytes) -> str:
    (main,) = Part(ZipFile(io.BytesIO(content))).related("officeDocument")

    def roots(kind: str) -> list[Element]:
        return [part.root() for part in main.related(kind)]

    styles = {
        s.get(f"{W}styleId"): s for root in roots("styles") for s in root.findall(f"{W}style")
    }
    lists = Lists(roots("numbering"))

    def margins(kind: str) -> list[str]:
        texts = (_Story(part, styles, lists).text() for part in main.related(kind))
        return [f"[Page {kind}: {text}]" for text in dict.fromkeys(texts) if text]

    sections = [*margins("header"), _Story(main, styles, lists).text(), *margins("footer")]
    for kind in NOTES:
        for part in main.related(f"{kind}s"):
            sections += _Story(part, styles, lists).notes(kind)
    return "\n\n".join(filter(None, sections)) + "\n"


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _children(element: Element) -> Iterator[Element]:
    for child in element:
        name = _name(child)
        if not (name in SKIPPED or name.endswith("Pr")):
            yield child


def _within(element: Element, *names: str) -> Iterator[Element]:
    """The outermost elements of these names, whatever wraps them."""
    for child in _children(element):
        if _name(child) in names:
            yield child
        else:
            yield from _within(child, *names)


class _Story:
    def __init__(self, part: Part, styles: dict[str, Element], lists: Lists) -> None:
        self.root = part.root()
        self.links = part.links()
        self.styles = styles
        self.lists = lists

    def text(self) -> str:
        return self._blocks(self.root)

    def notes(self, kind: str) -> Iterator[str]:
        for note in self.root:
            if text := self._blocks(note):
                author = f"{name}: " if (name := note.get(f"{W}author")) else ""
                yield f"[{NOTES[kind]}{note.get(f'{W}id')}]: {author}{text}"

    def _blocks(self, parent: Element) -> str:
        pieces: list[str] = []
        follows_item = False
        for block in _within(parent, "p", "tbl"):
            text, is_item = (
                self._paragraph(block) if _name(block) == "p" else (self._table(block), False)
            )
            if text:
                pieces += ["\n" if is_item and follows_item else "\n\n", text]
                follows_item = is_item
        return "".join(pieces[1:])

    def _paragraph(self, paragraph: Element) -> tuple[str, bool]:
        holders = [paragraph, *self._styles_of(paragraph)]

        def setting(path: str) -> str:
            return next(filter(None, (value_of(holder, path) for holder in holders)), "")

        text = self._inline(paragraph).strip()
        if not text and paragraph.find(f"{W}pPr/{W}rPr/{W}del") is not None:
            return "", False
        depth = int(setting("pPr/numPr/ilvl") or 0)
        label = self.lists.next_label(setting("pPr/numPr/numId"), depth)
        if not text:
            return "", False
        text = f"{label} {text}" if label else text
        if level := _heading_level(setting("name"), setting("pPr/outlineLvl")):
            return f"{'#' * level} {text}", False
        return ("    " * depth + text, True) if label else (text, False)

    def _styles_of(self, paragraph: Element) -> list[Element]:
        chain: dict[str, Element] = {}
        name = value_of(paragraph, "pPr/pStyle")
        while name in self.styles and name not in chain:
            chain[name] = self.styles[name]
            name = value_of(chain[name], "basedOn")
        return list(chain.values())

    def _inline(self, parent: Element) -> str:
        return "".join(map(self._piece, _children(parent)))

    def _piece(self, element: Element) -> str:
        name = _name(element)
        if name == "t":
            return str(element.text or "")
        if name in CHARACTERS:
            return CHARACTERS[name]
        if name in SIGNS:
            return SIGNS[name](element)
        if name == "txbxContent":
            return f"\n{self._blocks(element)}\n"
        drawing = element.find("{*}docPr")
        if drawing is not None and element.find(f".//{W}txbxContent") is None:
            about = drawing.get("descr")
            return (f"[Picture: {about}]" if about else "[Picture]") + self._inline(element)
        if (kind := name.removesuffix("Reference")) in NOTES:
            return f"[{NOTES[kind]}{element.get(f'{W}id')}]"
        text = self._inline(element)
        if name == "hyperlink" and (address := self.links.get(element.get(RELATIONSHIP_ID))):
            return text if text == address else f"[{text}]({address})"
        if name == "r" and text.isdigit() and value_of(element, "rPr/vertAlign") == "superscript":
            return f"^{text}"  # 10³ is not 103.
        if name == "r" and text.strip() and is_on(element.find(f"{W}rPr/{W}strike")):
            return f"~~{text}~~"
        if name == "nary":
            sign = element.find("{*}naryPr/{*}chr")
            return ("∫" if sign is None else "".join(sign.values())) + text
        return MATHS[name].format(text) if name in MATHS and text else text

    def _table(self, table: Element) -> str:
        rows = []
        for row in _within(table, "tr"):
            if row.find(f"{W}trPr/{W}del") is not None:
                continue
            cells = [""] * int(value_of(row, "trPr/gridBefore") or 0)
            for cell in _within(row, "tc"):
                text = re.sub(r"\n+", "<br>", self._blocks(cell)).replace("|", "\\|")
                cells += [text, *[""] * (int(value_of(cell, "tcPr/gridSpan") or 1) - 1)]
            rows.append(cells)
        if rows:
            rows.insert(1, ["---"] * max(map(len, rows)))
        return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _heading_level(style_name: str, outline_level: str) -> int:
    if heading := HEADING.fullmatch(style_name):
        return min(6, int(heading[1]))
    if outline_level not in ("", "9"):  # Nine is Word's level for body text.
        return min(6, int(outline_level) + 1)
    return int(style_name == "Title")

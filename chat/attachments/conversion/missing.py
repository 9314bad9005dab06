"""Compares the text that a document's parts hold with what came out, and adds what is missing.

This is how page headers, comments, and a sheet's text boxes and links reach Claude. It also
catches whatever a reader passes over that nobody has thought of.
"""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from .markup import spell_scripts
from .package import Package, attribute, name_of

# The parts that hold the author's text, as opposed to that of a template.
PARTS = {
    r"word/header\d*\.xml": "Page header",
    r"word/footer\d*\.xml": "Page footer",
    r"styles\.xml": "Page header or footer",
    r".*/(threadedC|modernC|c)omment[^/]*\.xml": "Comment",
    r".*/charts/chart[^/]*\.xml": "Chart",
    r".*/diagrams/data[^/]*\.xml": "Diagram",
    r"xl/drawings/[^/]+\.xml": "Text box",
    r"xl/worksheets/[^/]+\.xml": "Link",
    r"word/(document|\w+notes)\d*\.xml|ppt/(notesS|s)lides/[^/]+\.xml": "Also in the document",
    r"content\.xml|(?!.*(nav|toc)\.).*\.x?html?": "Also in the document",
}
PAGE_MARGINS = ("oddHeader", "oddFooter")
PASSAGES = {"p", "h", "h1", "h2", "h3", "li", "td", "comment", "threadedComment", "cm", "hyperlink"}
PASSAGES.update(PAGE_MARGINS)
# Deleted text, copies for older programs, page numbers, and equations, which come out as LaTeX.
SKIPPED = {"del", "moveFrom", "tracked-changes", "Fallback", "fld", "rt", "rPh", "oMath", "math"}
SKIPPED |= {"note-citation", "binary-data", "page-number", "page-count", "date", "time"}
# In Microsoft's formats, other elements hold positions and field codes where these hold text.
OFFICE_TEXT = ("t", "text", *PAGE_MARGINS)
BREAKS = {"p", "tab", "br", "s", "line-break"}
CELLS = re.compile(rb"<((?:\w+:)?sheetData)>.*</\1>", re.DOTALL)
NOT_A_LETTER = re.compile(r"[\W_]+")
MARGIN_CODE = re.compile(r'&("[^"]*"|K\w{6}|\d+|[A-Z])')


class _Output:
    def __init__(self, text: str) -> None:
        self.letters = NOT_A_LETTER.sub("", text)
        self.place = 0  # Text mostly comes out in order, so searching on from here is linear.

    def has(self, piece: str) -> bool:
        letters = NOT_A_LETTER.sub("", piece)
        found = self.letters.find(letters, self.place)
        if found < 0:
            found = self.letters.rfind(letters, 0, self.place + len(letters))
        self.place = self.place if found < 0 else found
        return found >= 0


def completed(text: str, package: Package) -> str:
    output, sheets = _Output(text), _sheet_names(package)
    added = []
    for pattern, label in PARTS.items():
        for path in package.matching(pattern):
            # Other parts are never read, and their words may well be in the text by chance.
            was_read = label in ("Also in the document", "Chart", "Diagram")
            links = package.links(path)
            for passage in _passages(_root(package, path)):
                pieces = list(_pieces(passage, links))
                if not (was_read and all(map(output.has, pieces))):
                    added.append(_labelled(label, passage, "".join(pieces), sheets.get(path, "")))
    lines = list(dict.fromkeys(filter(None, added)))
    headers = [line for line in lines if line.startswith("[Page header:")]
    others = [line for line in lines if not line.startswith("[Page header:")]
    return "\n\n".join(filter(None, [*headers, text.strip("\n"), *others])) + "\n"


def _root(package: Package, path: str) -> Element:
    try:
        root = fromstring(CELLS.sub(b"", package.parts[path]))
    except ParseError:
        if path.endswith(".xml"):
            raise
        return Element("html")  # A book's pages need not be XML.
    if path == "styles.xml":  # Of a text's or sheet's pages. Those of slides hold placeholders.
        is_text = b".text" in package.parts.get("mimetype", b"")
        root[:] = root.findall("{*}master-styles") if is_text else []
    return root


def _passages(parent: Element) -> Iterator[Element]:
    for child in parent:
        if name_of(child) in PASSAGES:
            yield child
        elif name_of(child) not in SKIPPED:
            yield from _passages(child)


def _pieces(element: Element, links: dict[str, str]) -> Iterator[str]:
    is_text = name_of(element) in OFFICE_TEXT or not element.tag.startswith("{http://schemas.")
    yield " " * (name_of(element) in BREAKS) + ((is_text and element.text) or "")
    for child in element:
        if name_of(child) not in SKIPPED and name_of(child) != "title":  # That of a picture.
            yield from _pieces(child, links)
        yield child.tail or ""
    if name_of(element) in ("hyperlink", "hlinkClick") and attribute(element, "id") in links:
        yield f" <{links[attribute(element, 'id')]}> "


def _labelled(label: str, passage: Element, text: str, sheet: str) -> str:
    if name_of(passage) in PAGE_MARGINS:
        label, text = "Page header or footer", MARGIN_CODE.sub(" ", text)
    if not (text := " ".join(spell_scripts(text).split())):
        return ""
    if author := attribute(passage, "author"):
        return f"[^comment{attribute(passage, 'id')}]: {author}: {text}"
    place = "!".join(filter(None, [sheet, attribute(passage, "ref")]))
    return f"[{label} in {place}: {text}]" if place else f"[{label}: {text}]"


def _sheet_names(package: Package) -> dict[str, str]:
    """The name of the sheet that each part of a workbook belongs to."""
    paths = package.related("xl/workbook.xml")
    return {
        part: attribute(sheet, "name")
        for sheet in package.root("xl/workbook.xml").iterfind(".//{*}sheet")
        if (path := paths.get(attribute(sheet, "id")))
        for part in (path, *package.related(path).values())
    }

"""Zip archives, of which we read two kinds: Word documents and Excel workbooks."""

import io
import zipfile

from chat.refusal import Refusal

from . import Converted
from .formats import ACCEPTED
from .text import as_text

UNPACKED_LIMIT = 200 * 1024 * 1024
XML_LIMIT = 80 * 1024 * 1024
PART_LIMIT = 10_000
# Parts that hold something other than text, by a piece of their path.
NOT_TEXT = {
    "/media/": "pictures",
    "/charts/": "charts",
    "/diagrams/": "diagrams",
    "/embeddings/": "embedded files",
    "/afchunk": "embedded web pages",
    "xl/comments": "cell comments",
}


def convert(content: bytes) -> Converted:
    parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    _refuse_bombs(parts)
    names = [part.filename for part in parts]
    if any(name.startswith("word/document") for name in names):
        from .word import read
    elif "xl/workbook.xml" in names:
        from .excel import read
    else:
        raise Refusal(_what_to_do_with(names))
    text = read(content)
    left_out = [what for piece, what in NOT_TEXT.items() if any(piece in n for n in names)]
    if not left_out:
        return as_text(text)
    listed = " and ".join(filter(None, [", ".join(left_out[:-1]), left_out[-1]]))
    return as_text(text, f"Claude gets its text, without the {listed}.")


def _refuse_bombs(parts: list[zipfile.ZipInfo]) -> None:
    # `zipfile` never unpacks more than a part declares, so the declared sizes can be trusted.
    unpacked = sum(part.file_size for part in parts)
    xml = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
    if unpacked > UNPACKED_LIMIT or xml > XML_LIMIT or len(parts) > PART_LIMIT:
        raise Refusal(
            f"This file is too large to read: it unpacks to {unpacked / 1024**2:,.0f} MB in "
            f"{len(parts):,} parts. Attach a smaller part of it."
        )


def _what_to_do_with(names: list[str]) -> str:
    if "ppt/presentation.xml" in names:
        return "Claude cannot read PowerPoint files. Save the slides as a PDF."
    if "xl/workbook.bin" in names:
        return "Claude cannot read binary workbooks. Save this one as .xlsx."
    if "content.xml" in names and "mimetype" in names:
        return "Claude cannot read OpenDocument files. Save this one as .docx, .xlsx or PDF."
    return f"This is a zip archive. Unpack it and attach the files themselves. {ACCEPTED}"

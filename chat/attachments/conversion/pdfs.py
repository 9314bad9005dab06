"""PDFs go to Claude as they are, once we know that the API can open them."""

import io

from pypdf import PdfReader

from chat.refusal import Refusal

from . import Converted

PAGE_LIMIT = 600


def convert(content: bytes) -> Converted:
    reader = PdfReader(io.BytesIO(content))
    if reader.is_encrypted:
        raise Refusal(
            "This PDF is encrypted, and Claude cannot open it. Save a copy without the password "
            "or restrictions, for example by printing it to PDF."
        )
    pages = len(reader.pages)
    if not pages:
        raise Refusal("This PDF has no pages.")
    if pages > PAGE_LIMIT:
        raise Refusal(
            f"This PDF has {pages:,} pages, and Claude reads up to {PAGE_LIMIT} at once. "
            "Attach the pages that matter."
        )
    # The reader passes over what it cannot find, which would hide a hole in the file.
    is_whole = pages == reader.root_object["/Pages"].get_object()["/Count"]  # type: ignore[index]
    if not is_whole or any(
        "/Contents" in page and page["/Contents"] is None for page in reader.pages
    ):
        raise ValueError("Pages are missing.")
    return Converted("pdf", "application/pdf", content, pages)

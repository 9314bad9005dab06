"""Reads the text of a PDF for the search index."""

import io
import json

from pypdf import PdfReader

from . import Converted


def extract(content: bytes) -> Converted:
    """A JSON list with each page's text."""
    pages = [page.extract_text() for page in PdfReader(io.BytesIO(content)).pages]
    return Converted("text", "application/json", json.dumps(pages).encode(), len(pages))

"""Telling what a file is from its first bytes. Its name only helps to word a refusal."""

import re

from chat.refusal import Refusal

ACCEPTED = "Claude reads images, PDFs, text, code, CSV, Word (.docx) and Excel (.xlsx) files."
WEB_IMAGE = re.compile(rb"\xff\xd8\xff|\x89PNG\r\n|GIF8[79]a|RIFF....WEBP", re.DOTALL)
OTHER_IMAGE = re.compile(
    rb"BM....\0\0\0\0|II\*\0|MM\0\*|\0...ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])", re.DOTALL
)
PDF = re.compile(rb"(\xef\xbb\xbf)?\s{0,100}%PDF-\d")
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
NEVER_TEXT = re.compile(r"\.(png|jpe?g|gif|webp|hei[cf]|avif|pdf|docx|xlsx)$", re.IGNORECASE)


def is_web_image(content: bytes) -> bool:
    return bool(WEB_IMAGE.match(content))


def job_for(name: str, content: bytes) -> str:
    if not content:
        raise Refusal("This file is empty.")
    if is_web_image(content) or OTHER_IMAGE.match(content):
        return "image"
    if PDF.match(content):
        return "pdf"
    if content.startswith(ZIP):
        return "office"
    if content.startswith(OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise Refusal("This document is encrypted. Save a copy without the password.")
        raise Refusal("This is an old Office format. Save it as .docx, .xlsx or PDF.")
    if suffix := NEVER_TEXT.search(name):
        raise Refusal(
            f"This is not a real {suffix[0].lower()} file: it is damaged, or has the wrong name."
        )
    return "text"

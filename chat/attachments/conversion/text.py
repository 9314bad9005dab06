"""Text, code and CSV, to UTF-8 with plain line ends.

Only a byte order mark says for sure that a file is in another encoding. The same bytes are
different letters in each of the older code pages, so those are refused rather than guessed at.
"""

import codecs
import re

from chat.refusal import Refusal

from . import Converted
from .formats import ACCEPTED

TEXT_LIMIT = 5 * 1024 * 1024  # More than the largest context window holds.
TOO_LONG = (
    f"This file holds more than {TEXT_LIMIT // 1024**2} MB of text, which is more than Claude can "
    "read at once. Attach the part that matters."
)
SAVE_AS_UTF8 = "Save the file as UTF-8 (in Excel, “CSV UTF-8”) and attach it again."
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # It begins like the mark of UTF-16, so it comes first.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
UNMARKED_UTF16 = re.compile(rb"\0?([\t-~]\0){4}")
BINARY = re.compile(rb"[\0-\x06]")


def convert(content: bytes) -> Converted:
    if len(content) > 4 * TEXT_LIMIT and not BINARY.search(content, 0, 1024):
        raise Refusal(TOO_LONG)
    encoding = next((name for mark, name in MARKS.items() if content.startswith(mark)), "utf-8")
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise Refusal(_why_unreadable(content, encoding, error.start)) from None
    if "\0" in text:
        raise Refusal(_why_unreadable(content, encoding, content.index(0)))
    return as_text(text.replace("\r\n", "\n").replace("\r", "\n"))


def as_text(text: str, note: str = "") -> Converted:
    content = text.encode(errors="replace")
    if len(content) > TEXT_LIMIT:
        raise Refusal(TOO_LONG)
    if not text.strip():
        raise Refusal("This file holds no text.")
    return Converted("text", "text/plain", content, note=note)


def _why_unreadable(content: bytes, encoding: str, offset: int) -> str:
    if encoding != "utf-8":
        return f"This file starts as {encoding.upper()} text, but is damaged. {SAVE_AS_UTF8}"
    if UNMARKED_UTF16.match(content):
        return f"This file looks like UTF-16 text without a byte order mark. {SAVE_AS_UTF8}"
    if len(BINARY.findall(content, 0, 1024)) > 2:
        return f"This kind of file cannot be attached: it holds binary data. {ACCEPTED}"
    line = len(content[: offset + 1].splitlines())
    if content[offset] == 0:
        return f"Line {line} holds a NUL character, a sign of binary data. Remove it and try again."
    return (
        f"Line {line} is in an older encoding, such as Windows-1252, and could be misread. "
        f"{SAVE_AS_UTF8}"
    )

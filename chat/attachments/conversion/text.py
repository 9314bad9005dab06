"""Converts text, code and CSV to UTF-8 with plain line ends."""

import codecs
import json
import re

from chat.refusal import Refusal

from . import Converted, as_other

TEXT_LIMIT = 5 * 1024 * 1024  # More than the largest context window holds.
TOO_LONG = (
    f"This holds more than {TEXT_LIMIT // 1024**2} MB of text, which is more than Claude can "
    "read at once. Attach the part that matters."
)
SAVE_AS_UTF8 = "Save the file as UTF-8 (in Excel, “CSV UTF-8”) and attach it again."
BINARY = re.compile(rb"[\0-\x06]")
# A few accents fit several code pages about as well, so the commoner ones are favoured.
ODDS: dict[str | None, float] = {"Windows-1252": 1.5, "Windows-1254": 1.3}
NOT_ASCII = re.compile(r"[^\0-\x7f].{0,35}")


class TooLong(Refusal):
    def __init__(self) -> None:
        super().__init__(TOO_LONG)


def is_utf8(content: bytes) -> bool:
    """Whether `convert` needs no library, and so no process of its own."""
    try:
        return len(content) <= 2 * TEXT_LIMIT and "\0" not in content.decode()
    except UnicodeDecodeError:
        return False


def convert(content: bytes) -> Converted:
    if _has_stray_nuls(content):
        return convert(content.replace(b"\0", b""))._replace(
            note="Its NUL characters are left out."
        )
    encoding = "utf-8" if is_utf8(content) else _detect(content)
    if encoding is None:
        return as_other(content)
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = len(content[: error.start + 1].splitlines())
        raise Refusal(f"Line {line} is damaged, or in another encoding. {SAVE_AS_UTF8}") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        return as_other(content)
    sample = None if codecs.lookup(encoding).name.startswith("utf") else _sample(text)
    note = f"The encoding was guessed ({encoding}): “{{}}”. If that is wrong, save it as UTF-8."
    return as_text(text, note.format(sample) if sample else "")


def _has_stray_nuls(content: bytes) -> bool:
    """Whether these bytes are text in spite of their NULs.

    Exports with fixed widths, and logs after a crash, are text with a few NULs.
    """
    if not 0 < content.count(0) < len(content) / 5:
        return False
    rest = content.replace(b"\0", b"")
    return is_utf8(rest) and not BINARY.search(rest)


def _detect(content: bytes) -> str | None:
    import chardet

    if len(content) > 2 * TEXT_LIMIT and not BINARY.search(content, 0, 1024):
        raise TooLong
    if not BINARY.search(content, 0, 1024) and _is_damaged_utf8(content):
        return "utf-8"
    if not BINARY.search(content):  # Plain lines only drown the few that tell code pages apart.
        content = b"\n".join(line for line in content.split(b"\n") if not line.isascii())
    guesses = chardet.detect_all(
        content,
        ignore_threshold=True,
        # With DOS and Macintosh code pages among the candidates, short Windows files are misread.
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
    )
    return max(guesses, key=lambda g: g["confidence"] * ODDS.get(g["encoding"], 1))["encoding"]


def _is_damaged_utf8(content: bytes) -> bool:
    """Whether these bytes are UTF-8 with a few stray ones.

    For one stray byte, chardet would name a code page, and "é" would read as "Ã©".
    """
    text = content.decode(errors="replace")
    accented = len(text) - len(text.encode("ascii", errors="ignore"))
    return text.count("\ufffd") < accented / 3


def _sample(text: str) -> str:
    """The first words that another encoding would change."""
    found = NOT_ASCII.search(text)
    before = text[: found.start()][-25:].rpartition("\n")[2] if found else ""
    return before + found[0] if found else ""


def as_text(text: str, note: str = "") -> Converted:
    content = text.encode(errors="replace")
    if len(content) > TEXT_LIMIT:
        raise TooLong
    if not text.strip():
        raise Refusal("This file holds no text.")
    return Converted("text", "text/plain", content, note=note)


def file_section(path: str, text: str, note: str = "") -> str:
    """One of several files in a text."""
    about = f" note={json.dumps(note, ensure_ascii=False)}" if note else ""
    return f"<file path={json.dumps(path, ensure_ascii=False)}{about}>\n{text.rstrip()}\n</file>"

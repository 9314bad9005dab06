"""Converts a saved e-mail to its headers, its body and the text of what is attached to it."""

import email
import email.policy
from collections.abc import Iterator
from email.message import EmailMessage

import nh3

from chat.refusal import Refusal

from . import Converted, formats, text

MEANINGFUL_TAGS = {"a", "p", "br", "div", "li", "table", "tr", "td", "th", "sup", "sub", "s", "del"}
MEANINGFUL_TAGS |= {"blockquote", "ol", "ul", "pre", "strike", "h1", "h2", "h3", "h4", "h5", "h6"}
# Mail programs write Windows' quotes and euro sign under these names, as web pages do.
MEANT = {"iso-8859-1": "cp1252", "latin1": "cp1252", "iso-8859-9": "cp1254"}


def convert(content: bytes) -> Converted:
    message = email.message_from_bytes(
        content.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default
    )
    if not message.keys():
        return text.convert(content)
    notes: list[str] = []
    body = "\n\n".join(_sections(message, notes)) + "\n"
    return text.as_text(body.replace("\r\n", "\n"), " ".join(notes))


def _sections(part: EmailMessage, notes: list[str]) -> Iterator[str]:
    technical = ("content-", "mime-")
    if headers := [f"{k}: {v}" for k, v in part.items() if not k.lower().startswith(technical)]:
        yield "\n".join(headers)
    if part.is_multipart():
        inner: list[EmailMessage] = part.get_payload()  # type: ignore[assignment]
        if part.get_content_subtype() == "alternative":
            # The plain version is often only "View this in your browser".
            inner = [p for p in inner if p.get_content_type() != "text/plain"] or inner
        for each in inner:
            yield from _sections(each, notes)
    elif part.get_content_maintype() == "text" and not part.get_filename():
        yield _body(part, notes)
    else:
        name = part.get_filename() or f"a part of type {part.get_content_type()}"
        try:
            converted = formats.convert_inner(name, _payload(part))
        except Refusal:
            converted = None
        if converted:
            yield text.file_section(name, converted.content.decode(), converted.note)
        else:
            yield f"[Attached and left out: {name}]"
        if not converted or converted.note:
            notes.append(f"{name}: {converted.note}" if converted else f"Left out: {name}.")


def _payload(part: EmailMessage) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _body(part: EmailMessage, notes: list[str]) -> str:
    charset = part.get_content_charset("utf-8")
    try:
        body = _payload(part).decode(MEANT.get(charset, charset))
    except (LookupError, UnicodeDecodeError):  # Mail programs often name the wrong encoding.
        converted = text.convert(_payload(part))
        body = converted.content.decode()
        notes += filter(None, [converted.note])
    if part.get_content_subtype() == "html":
        body = nh3.clean(body, MEANINGFUL_TAGS, attributes={"a": {"href"}}, link_rel=None)
        body = body if "<pre>" in body else " ".join(body.split())
    return body.strip()

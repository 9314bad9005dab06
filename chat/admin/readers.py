"""Tidying what an administrator pastes, and refusing what could not be sent."""

import json
import re
from urllib.parse import urlsplit

from chat.claude.endpoint import ANTHROPIC_URL
from chat.refusal import Refusal

LONGEST_SECRET = 8000
LONGEST_URL = 500
SERVICE_ACCOUNT = ("type", "client_email", "private_key", "private_key_id", "token_uri")
HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([ -~]+)", re.ASCII)
# These describe the request itself, so a fixed value would break every one.
OWN_HEADERS = ("content-length", "content-type", "transfer-encoding", "connection")


def read_secret(pasted: str) -> str:
    """A key or token, which has to travel in a header. Refusals never quote it."""
    secret = pasted.strip()
    if len(secret) > LONGEST_SECRET or not re.fullmatch(r"[!-~]*", secret):
        raise Refusal(
            "That is not a key or token: it is too long, or has a space, a line break or an "
            "unusual character inside. Copy it again, on its own."
        )
    return secret


def read_google_key(pasted: str) -> str:
    """A service account's key file, or an access token."""
    if "{" not in pasted:
        return read_secret(pasted)
    try:
        key = json.loads(pasted[:LONGEST_SECRET].lstrip("\ufeff"))
        if key["type"] == "service_account":
            return json.dumps({name: str(key[name]) for name in SERVICE_ACCOUNT})
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise Refusal("That is not the whole JSON key file of a service account. Copy it again.")


def read_vertex_url(typed: str) -> str:
    """Read a base URL for Vertex.

    Vertex's client, unlike the others, wants the version in the address.
    """
    return f"{url}/v1" if (url := read_base_url(typed)) else ""


def read_base_url(typed: str) -> str:
    """Read a base URL, without the path that the SDK adds.

    Empty stands for Anthropic. The SDK adds `/v1/messages`, which people often paste too.
    """
    url = re.sub(r"(/v1(/messages)?)?/*$", "", typed.strip()[: LONGEST_URL + 1])
    if not typed.strip() or url == ANTHROPIC_URL:
        return ""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or len(typed.strip()) > LONGEST_URL or not re.fullmatch(r"[!-~]+", url):
        raise Refusal("Enter the base URL as a whole address, such as https://gateway.example.com.")
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise Refusal(
            "The base URL cannot hold a password, a query or a fragment. Put credentials in the "
            "API key or the extra headers."
        )
    return url


def read_headers(typed: str) -> str:
    """One `Name: value` a line. The values are secrets, so a refusal gives only the line number."""
    headers: dict[str, str] = {}
    for number, line in enumerate(typed.splitlines(), 1):
        if not line.strip():
            continue
        header = HEADER.fullmatch(line.strip())
        if not header or len(line) > LONGEST_SECRET:
            raise Refusal(f"Line {number} is not a header. Write “Name: value” in plain ASCII.")
        if header[1].lower() in OWN_HEADERS:
            raise Refusal(f"Line {number} names a header that Threadmend has to set itself.")
        if header[1].lower() in headers:
            raise Refusal(f"Line {number} repeats an earlier header.")
        headers[header[1].lower()] = f"{header[1]}: {header[2]}"
    return "\n".join(headers.values())

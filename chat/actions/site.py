"""Choosing the server that the site talks to."""

import re
from urllib.parse import urlsplit

from asgiref.sync import async_to_sync

from chat import connection
from chat.claude.endpoint import ANTHROPIC_URL, Endpoint
from chat.claude.errors import ApiError
from chat.claude.recovery.causes import Cause
from chat.claude.recovery.diagnosis import diagnose
from chat.models import SiteSettings
from chat.refusal import Refusal

LONGEST_SECRET = 8000
LONGEST_URL = 500
QUOTED_LENGTH = 300
NO_MODELS_API = (404, 405, 501)
HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([ -~]+)", re.ASCII)
# These describe the request itself, so a fixed value would break every one.
OWN_HEADERS = ("content-length", "content-type", "transfer-encoding", "connection")


def connect(key: str, base_url: str = "") -> int:
    """Check a key, then use it. Returns the number of models, which `verdict` puts into words."""
    if connection.from_environment():
        raise Refusal("The connection is set by the server's environment, and cannot change here.")
    site = SiteSettings.load()
    key, base_url = read_secret(key), read_base_url(base_url)
    if not key:
        raise Refusal("Paste an API key.")
    if base_url != site.base_url:
        site.extra_headers = ""  # They are credentials for the old server.
    site.api_key, site.base_url, site.use_simulator = key, base_url, False
    count = check(connection.stored_endpoint(site))
    site.save()
    return count


def use_simulator() -> None:
    SiteSettings.objects.update_or_create({"use_simulator": True}, pk=1)


def check(endpoint: Endpoint) -> int:
    """The number of models that a server lists, or a refusal that says why it cannot be used."""
    try:
        return len(async_to_sync(connection.check)(endpoint))
    except ApiError as error:
        if error.status in NO_MODELS_API and not endpoint.is_anthropic:
            return 0
        raise Refusal(_explain(error, endpoint)) from None


def verdict(count: int) -> str:
    if count:
        return f"Connected. The server offers {count} model{'s' if count > 1 else ''}."
    return (
        "The server answers but lists no models, so the key could not be checked. If the address "
        "is right, type its model ids under “Typed models” in the site settings."
    )


def _explain(error: ApiError, endpoint: Endpoint) -> str:
    found = diagnose(error)
    server = "Anthropic" if endpoint.is_anthropic else "The server"
    if found.cause is Cause.UNREACHABLE:
        advice = f"{server} could not be reached. Check the address and the network."
    elif 300 <= error.status < 400:
        return "The server redirects to another address. Enter that one as the base URL."
    elif found.cause is Cause.KEY:
        advice = f"{server} refused this API key. Check that it is whole and has not expired."
    elif found.cause is Cause.PERMISSION:
        advice = f"{server} does not permit this API key to list models. Check its permissions."
    elif found.cause is Cause.SPEND_LIMIT:
        advice = "The account behind this API key has no credit left. Check its billing."
    elif found.cause in (Cause.RATE_LIMIT, Cause.OVERLOADED, Cause.SERVER):
        advice = f"{server} is busy or failing (status {error.status}). Try again in a minute."
    else:
        advice = f"{server} gave an unexpected answer (status {error.status}). Check the address."
    return f"{advice} ({found.message[:QUOTED_LENGTH]})" if found.message else advice


def read_secret(pasted: str) -> str:
    """A key or token, which has to travel in a header. Refusals never quote it."""
    secret = pasted.strip()
    if len(secret) > LONGEST_SECRET or not re.fullmatch(r"[!-~]*", secret):
        raise Refusal(
            "That is not a key or token: it is too long, or has a space, a line break or an "
            "unusual character inside. Copy it again, on its own."
        )
    return secret


def read_base_url(typed: str) -> str:
    """Empty stands for Anthropic. The SDK adds `/v1/messages`, which people often paste too."""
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

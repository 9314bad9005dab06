"""Checking an AWS Signature Version 4. No secrets are stored: each follows from its key's id."""

import hashlib
import hmac
import re
from urllib.parse import quote

from aiohttp import web

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
)


def secret_of(access_key_id: str) -> str:
    return f"secret-of-{access_key_id}"


def verify(http: web.Request, raw: bytes, service: str) -> str | None:
    """Return the access key id and the session token, if the request is signed with that key."""
    found = AUTHORIZATION.fullmatch(http.headers.get("authorization", ""))
    if not found or not found[2].endswith(f"/{service}/aws4_request"):
        return None
    access_key_id, scope, names, signature = found.groups()
    values = ((name, " ".join(http.headers.get(name, "").split())) for name in names.split(";"))
    headers = "".join(f"{name}:{value}\n" for name, value in values)
    path, _, query = http.raw_path.partition("?")
    request = "\n".join([http.method, quote(path, safe="/~"), query, headers, names, _hex(raw)])
    date = http.headers.get("x-amz-date", "")
    key = f"AWS4{secret_of(access_key_id)}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{date}\n{scope}\n{_hex(request.encode())}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    signer = access_key_id + http.headers.get("x-amz-security-token", "")
    return signer if key.hex() == signature else None


def _hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

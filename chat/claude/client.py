"""The one place that talks to the API. Importing it loads the SDK, which takes a second."""

import contextlib
import math
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import anthropic
import httpx2

from chat.claude.endpoint import Endpoint
from chat.claude.errors import ApiError
from chat.claude.request import Request
from chat.claude.transport import Body, Transport

TIMEOUT = httpx2.Timeout(300, connect=10)
LISTING_TIMEOUT = httpx2.Timeout(10, connect=5)
LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Download:
    name: str
    content: bytes | None  # None when the file is over the limit.


class Client:
    """Belongs to the event loop on which it is first used."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._secrets = endpoint.secrets
        headers = dict(endpoint.headers)
        if not endpoint.is_anthropic:
            # The SDK sends only `Authorization`, which some gateways do not read.
            headers.setdefault("x-api-key", endpoint.key)
        self._sdk = anthropic.AsyncAnthropic(
            api_key=endpoint.key,
            base_url=endpoint.base_url,
            default_headers=headers,
            timeout=TIMEOUT,
            max_retries=0,  # The runner retries, in sight of the person who waits.
            open_telemetry=False,
            http_client=httpx2.AsyncClient(
                transport=Transport(
                    use_proxies=urlsplit(endpoint.base_url).hostname not in LOOPBACK
                ),
                follow_redirects=False,  # A redirect would carry the key to another host.
            ),
        )

    @contextlib.asynccontextmanager
    async def stream(self, request: Request) -> AsyncIterator[Body]:
        """Send a request exactly as built. Leaving the block closes the connection."""
        headers = {"Content-Type": "application/json"}
        if request.betas:
            headers["anthropic-beta"] = ",".join(request.betas)
        request_id = ""
        try:
            with self._as_api_errors():
                response = await self._sdk.post(
                    "/v1/messages",
                    cast_to=httpx2.Response,
                    content=request.payload,
                    options={"headers": headers},
                    stream=True,
                )
                assert isinstance(response, httpx2.Response)
                request_id = response.headers.get("request-id", "")
                try:
                    yield response.extensions["body"]
                finally:
                    await response.aclose()
        except ApiError as error:
            error.request_id = error.request_id or request_id
            error.body = self._without_secrets(error.body, *request.secrets)
            raise

    async def list_models(self) -> list[dict[str, Any]]:
        with self._as_api_errors():
            pages = self._sdk.models.list(limit=1000, timeout=LISTING_TIMEOUT)
            try:
                return [model.to_dict(mode="json", warnings=False) async for model in pages]
            except (AttributeError, TypeError, ValueError) as error:
                raise ApiError(404, "The server's answer is not a list of models.") from error

    async def upload(self, name: str, media_type: str, content: bytes) -> str:
        with self._as_api_errors():
            return (await self._sdk.files.upload(file=(name, content, media_type))).id

    async def download(self, file_id: str, limit: int) -> Download:
        with self._as_api_errors():
            about = await self._sdk.files.retrieve_metadata(file_id)
            if about.size_bytes > limit:
                return Download(about.filename, None)
            response = await self._sdk.files.download(file_id)
            return Download(about.filename, await response.read())

    async def delete_file(self, file_id: str) -> None:
        with self._as_api_errors():
            await self._sdk.files.delete(file_id)

    async def close(self) -> None:
        await self._sdk.close()

    @contextlib.contextmanager
    def _as_api_errors(self) -> Iterator[None]:
        try:
            yield
        except anthropic.APIStatusError as error:
            headers = error.response.headers
            raise ApiError(
                error.status_code,
                self._without_secrets(error.response.text),
                request_id=error.request_id or "",
                retry_after=_seconds(headers.get("retry-after", "")),
                should_retry={"true": True, "false": False}.get(headers.get("x-should-retry", "")),
            ) from None
        except (anthropic.APIError, httpx2.HTTPError, aiohttp.ClientError, TimeoutError) as error:
            reason = str(error.__cause__ or error) or type(error).__name__
            raise ApiError.unreachable(self._without_secrets(reason)) from None

    def _without_secrets(self, text: str, *more: str) -> str:
        """Gateways quote the credentials that they refuse, and error texts reach pages."""
        for secret in (*self._secrets, *more):
            text = text.replace(secret, "[hidden]")
        return text


def _seconds(header: str) -> float | None:
    try:
        seconds = float(header)
    except ValueError:
        return None
    return seconds if math.isfinite(seconds) and seconds >= 0 else None

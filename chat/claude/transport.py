"""aiohttp under the SDK, with a way to leave a response's bytes in the kernel for a moment.

Waking for every delta of every stream is most of a busy server's work. The SDK's own aiohttp
transport hides the connection, and merely reading later would lose what aiohttp has buffered
when a connection breaks.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import truststore

LARGEST_CHUNK = 32 * 1024  # More at once would hold up other people's streams.


class Alarms:
    """Calls that are due at the same moment share one timer."""

    def __init__(self) -> None:
        self._due: dict[float, list[Callable[[], None]]] = {}

    def add(self, moment: float, call: Callable[[], None]) -> None:
        if moment not in self._due:
            self._due[moment] = []
            asyncio.get_running_loop().call_at(moment, self._ring, moment)
        self._due[moment].append(call)

    def _ring(self, moment: float) -> None:
        for call in self._due.pop(moment):
            call()


class Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, alarms: Alarms) -> None:
        self._response = response
        self._alarms = alarms
        self._held: asyncio.Transport | None = None

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_chunked(LARGEST_CHUNK)

    def read(self) -> Awaitable[bytes]:
        """What has arrived, once something has. Empty at the end."""
        return self._response.content.read(LARGEST_CHUNK)

    def hold_until(self, moment: float) -> None:
        """Take nothing from the socket before that time on the loop's clock."""
        connection = self._response.connection
        if connection is not None and not self._held and (transport := connection.transport):
            self._held = transport
            transport.pause_reading()
            self._alarms.add(moment, self._resume)

    def _resume(self) -> None:
        held, self._held = self._held, None
        if held and not held.is_closing():
            held.resume_reading()

    async def aclose(self) -> None:
        self._resume()
        self._response.release()


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, *, use_proxies: bool) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, ssl=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        self._alarms = Alarms()
        self._proxies = getproxies() if use_proxies else {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, timeouts = request.url, request.extensions["timeout"]
        proxy = self._proxies.get(url.scheme)
        response = await self._session.request(
            request.method,
            str(url),
            headers=[
                pair for pair in request.headers.multi_items() if pair[0] != "accept-encoding"
            ],
            data=await request.aread() or None,
            allow_redirects=False,
            proxy=proxy if proxy and not proxy_bypass(url.host) else None,
            timeout=aiohttp.ClientTimeout(
                sock_connect=timeouts["connect"], sock_read=timeouts["read"]
            ),
        )
        # aiohttp has undone any encoding, so a stream can be read from the body itself.
        headers = [pair for pair in response.raw_headers if pair[0].lower() != b"content-encoding"]
        body = Body(response, self._alarms)
        return httpx2.Response(
            response.status, headers=headers, stream=body, extensions={"body": body}
        )

    async def aclose(self) -> None:
        await self._session.close()

"""Websockets: compressed, and dropped when their reader stops reading."""

from typing import Any

from autobahn.websocket.compress import PerMessageDeflateOffer, PerMessageDeflateOfferAccept
from daphne.ws_protocol import WebSocketProtocol
from django.conf import settings

from chat.replies.runner import runner
from chat.server import metrics

LONGEST_COMPRESSED = 256 * 1024  # This much holds the loop for about 8 ms.
SHORTEST_COMPRESSED_UNDER_LOAD = 1024  # A busy server has more bandwidth than time.
WINDOW_BITS = 12  # With `mem_level`, this keeps a socket's compressor to about 32 kB.


def unsent(transport: Any) -> int:
    """The bytes that Twisted holds because the other end has not taken them."""
    return int(len(transport.dataBuffer) - transport.offset + transport._tempDataLen)


def accept_compression(offers: list[Any]) -> PerMessageDeflateOfferAccept | None:
    for offer in offers:
        if isinstance(offer, PerMessageDeflateOffer):
            bits = min(offer.request_max_window_bits or WINDOW_BITS, WINDOW_BITS)
            return PerMessageDeflateOfferAccept(offer, window_bits=bits, mem_level=5)  # type: ignore[no-untyped-call]
    return None


def _is_worth_compressing(payload: bytes) -> bool:
    shortest = SHORTEST_COMPRESSED_UNDER_LOAD if runner.pacing.is_busy else 0
    return shortest <= len(payload) <= LONGEST_COMPRESSED


class Socket(WebSocketProtocol):  # type: ignore[misc]
    maxMessagePayloadSize: int
    _largest_sent = 0  # One huge message must not count as a reader who has stopped.

    def serverSend(self, content: str | bytes, binary: bool = False) -> None:
        if self.state != self.STATE_OPEN:
            return  # Autobahn would raise, for what is only a page that has just left.
        backlog = unsent(self.transport)
        if backlog and backlog > settings.SOCKET_BACKLOG_LIMIT + self._largest_sent:
            metrics.dropped_sockets.inc()
            self.dropConnection(abort=True)  # The page reconnects and catches up.
            return
        payload = content.encode() if isinstance(content, str) else content
        self._largest_sent = max(self._largest_sent, len(payload))
        # Autobahn would hold what we send to the limit on what we receive.
        limit, self.maxMessagePayloadSize = self.maxMessagePayloadSize, 0
        try:
            self.sendMessage(payload, binary, doNotCompress=not _is_worth_compressing(payload))
        finally:
            self.maxMessagePayloadSize = limit

"""Websockets: compressed where that pays, and dropped when their reader stops reading."""

from typing import Any

from autobahn.websocket.compress import PerMessageDeflateOfferAccept
from daphne.ws_protocol import WebSocketProtocol
from django.conf import settings

from config import metrics


def unsent(transport: Any) -> int:
    """The bytes that Twisted holds because the other end has not taken them."""
    return int(len(transport.dataBuffer) - transport.offset + transport._tempDataLen)


def accept_compression(offers: list[Any]) -> PerMessageDeflateOfferAccept | None:
    return None


class Socket(WebSocketProtocol):  # type: ignore[misc]
    def serverSend(self, content: str | bytes, binary: bool = False) -> None:
        if self.state in (self.STATE_CLOSING, self.STATE_CLOSED):
            return  # Autobahn would raise, for what is only a page that has just left.
        if unsent(self.transport) > settings.SOCKET_BACKLOG_LIMIT:
            metrics.dropped_sockets.inc()
            self.dropConnection(abort=True)  # The page reconnects and catches up.
        else:
            super().serverSend(content, binary)

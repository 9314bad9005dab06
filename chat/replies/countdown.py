from chat.replies.broadcast import Broadcast
from chat.replies.calls import Listener


class Countdown(Listener):
    """Shows the wait after a passing failure on the page."""

    def __init__(self, broadcast: Broadcast) -> None:
        self.broadcast = broadcast

    def waiting(self, reason: str, seconds: float) -> None:
        self.broadcast.restart()
        self.broadcast.show_status(reason, wait=seconds)

    def sending(self) -> None:
        self.broadcast.show_status("Trying again…")

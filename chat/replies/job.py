from dataclasses import dataclass
from uuid import UUID

from chat.replies.failure import Failure, Offer


@dataclass(frozen=True)
class Job:
    """A running message, and the lease under which one runner may write to it."""

    message_id: int
    conversation_id: UUID
    owner_id: int
    lease: UUID
    # The button that was clicked, and the card that it was on.
    offer: Offer = Offer.RETRY
    earlier: Failure | None = None

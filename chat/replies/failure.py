"""Why a reply did not arrive whole, and the ways on. Stored, so the card survives a reload."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self

from chat.claude.recovery.causes import Cause
from chat.claude.recovery.diagnosis import Diagnosis
from chat.claude.turns import Remedy
from chat.models import Repair


class Offer(StrEnum):
    """The buttons of a card. Those that propose a remedy bear the name of its kind."""

    RETRY = "retry"
    THINKING = "thinking"
    PLAIN = "plain"
    ATTACHMENTS = "attachments"
    UPLOADS = "uploads"
    COMPACT = "compact"
    CUT = "cut"
    MODEL = "model"
    CONTINUE = "continue"
    EDIT = "edit"


@dataclass(frozen=True)
class Decision:
    """A remedy with its reason: a repair that is not stored yet."""

    remedy: Remedy
    asked_by: str
    cause: str = ""
    api_error: str = ""
    request_id: str = ""

    @classmethod
    def after(cls, diagnosis: Diagnosis | None, remedy: Remedy, asked_by: str) -> Self:
        if diagnosis is None:
            return cls(remedy, asked_by)
        return cls(remedy, asked_by, diagnosis.cause, diagnosis.message, diagnosis.request_id)

    def as_repair(self, message_id: int) -> Repair:
        return Repair(
            message_id=message_id,
            kind=self.remedy.kind,
            details=self.remedy.to_json(),
            asked_by=self.asked_by,
            cause=self.cause,
            api_error=self.api_error,
            request_id=self.request_id,
        )


@dataclass(eq=False)
class Failure(Exception):
    cause: str  # A `Cause`, or one of our own; `rendering.wording` has the words for each.
    offers: list[Offer]
    diagnosis: Diagnosis | None = None
    detail: str = ""  # A sentence that belongs on the card itself.
    names: list[str] = field(default_factory=list)  # The files or the model that the button means.
    # Remedies that got past earlier errors. Without them, two faults would take turns for ever.
    pending: list[Decision] = field(default_factory=list)

    def __str__(self) -> str:
        return self.cause

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        diagnosis = None
        if found := data.get("diagnosis"):
            paths = [tuple(path) for path in found["paths"]]
            diagnosis = Diagnosis(**found | {"cause": Cause(found["cause"]), "paths": paths})
        pending = [
            Decision(**decision | {"remedy": Remedy.from_json(decision["remedy"])})
            for decision in data.get("pending", [])
        ]
        offers = [Offer(offer) for offer in data["offers"]]
        return cls(data["cause"], offers, diagnosis, data["detail"], data["names"], pending)

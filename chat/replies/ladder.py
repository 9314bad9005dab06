"""What to try after a refusal. The button and the preference climb the same ladder."""

from collections import Counter
from dataclasses import dataclass, field

from chat.claude.history import History
from chat.claude.recovery import remedies
from chat.claude.recovery.causes import THINKING_CAUSES, Cause
from chat.claude.recovery.diagnosis import Diagnosis
from chat.claude.turns import Kind, Remedy
from chat.models import Repair
from chat.replies.failure import Decision, Failure, Offer

MOST_REMEDIES = 3  # For one cause; with the refused request itself, four sends.
# Found before anything is sent, so a click looks again instead of trusting the card.
FOUND_BY_US = (Cause.MISSING_ATTACHMENT, Cause.UNREADABLE_ATTACHMENT)
TOO_LARGE = (Cause.TOO_MANY_TOKENS, Cause.TOO_MANY_BYTES)
# A summary is plain text, so it gets past any fault in the turns that it replaces.
HISTORY_CAUSES = (*remedies.KIND_FOR_CAUSE, Cause.THINKING_REQUIRED, Cause.CONTENT_FILTER)


@dataclass
class Ladder:
    pending: list[Decision] = field(default_factory=list)  # Stored once the API accepts.
    consent: dict[Cause, str] = field(default_factory=dict)  # Who allowed a remedy for each cause.
    _tried: Counter[Kind] = field(default_factory=Counter)

    @property
    def remedies(self) -> list[Remedy]:
        return [decision.remedy for decision in self.pending]

    def allow(self, cause: Cause, asked_by: str) -> None:
        """Leaving out thinking for one thinking error allows it for any other."""
        is_thinking = remedies.KIND_FOR_CAUSE.get(cause) is Kind.THINKING
        self.consent |= dict.fromkeys((cause, *(THINKING_CAUSES if is_thinking else ())), asked_by)

    def climb(self, diagnosis: Diagnosis, history: History) -> bool:
        """Add the next remedy, if one is allowed and there is one left."""
        if diagnosis.cause is Cause.CONTAINER and history.container:
            lost = Remedy(Kind.CONTAINER, turns=(0, history.position - 1))
            self.pending.append(Decision.after(diagnosis, lost, Repair.Asker.SITE))
            return True
        kind = remedies.KIND_FOR_CAUSE.get(diagnosis.cause)
        if not kind or diagnosis.cause not in self.consent:
            return False
        tried = self._tried[kind]
        remedy = remedies.propose(diagnosis, history, tried) if tried < MOST_REMEDIES else None
        if remedy:
            self._tried[kind] += 1
            self.pending.append(Decision.after(diagnosis, remedy, self.consent[diagnosis.cause]))
        return remedy is not None

    def give_up(self, diagnosis: Diagnosis, history: History) -> Failure:
        cause = diagnosis.cause
        offers, names = [], []
        remedy = None if cause in self.consent else remedies.propose(diagnosis, history)
        if remedy:
            offers, names = [Offer(remedy.kind)], list(remedy.names)
        elif cause in self.consent:
            # Leaving all that out did not help, so none of it is kept.
            kind = remedies.KIND_FOR_CAUSE[cause]
            self.pending = [decision for decision in self.pending if decision.remedy.kind != kind]
        is_sure = remedy and cause not in (*TOO_LARGE, Cause.UNPLACED)
        if cause is Cause.CONTENT_FILTER:
            offers.append(Offer.EDIT)
        if (cause in HISTORY_CAUSES or diagnosis.paths or diagnosis.lack) and not is_sure:
            way_out = Offer.COMPACT if has_older_turns(history) else Offer.EDIT
            if way_out not in offers:
                offers.insert(0 if cause is Cause.TOO_MANY_TOKENS else len(offers), way_out)
        has_remedy = is_sure or (cause in TOO_LARGE and Offer.COMPACT in offers)
        if not has_remedy or cause in FOUND_BY_US:
            offers.append(Offer.RETRY)
        name = "thinking_persists" if cause in THINKING_CAUSES and not remedy else cause
        return Failure(name, offers, diagnosis, names=names, pending=self.pending)


def has_older_turns(history: History) -> bool:
    return sum(entry.role == "user" for entry in history.entries) > 1

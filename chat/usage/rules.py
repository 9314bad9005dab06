from enum import StrEnum

from chat.refusal import Refusal


class Rule(StrEnum):
    """What the gate checks. A reply that one of them stops has it as its cause."""

    DEACTIVATED = "deactivated"
    MODEL_NOT_ALLOWED = "model_not_allowed"
    UNPRICED = "unpriced"
    PERSONAL_CAP = "personal_cap"
    SITE_CAP = "site_cap"


class Barred(Refusal):
    """The gate's refusal of a call."""

    def __init__(self, rule: Rule, sentence: str, *, is_passing: bool = False) -> None:
        super().__init__(sentence)
        self.rule = rule
        self.is_passing = is_passing  # The calls that are running hold the rest of a cap.

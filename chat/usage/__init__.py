"""Money: the gate that every paid call passes, the ledger behind it, prices and caps."""

from chat.usage.caps import Month, month, warning
from chat.usage.errors import record_error
from chat.usage.gate import Call, Terms, close_abandoned, close_call, open_call
from chat.usage.ledger import conversation_total
from chat.usage.tally import Tally, add, cents, dollars

__all__ = [
    "Call",
    "Month",
    "Tally",
    "Terms",
    "add",
    "cents",
    "close_abandoned",
    "close_call",
    "conversation_total",
    "dollars",
    "month",
    "open_call",
    "record_error",
    "warning",
]

"""Tokens and dollars, as a reply stores them and a page shows them."""

from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from typing import Final, TypedDict

NANODOLLARS = 10**9
COUNTS: Final = ("input", "output", "cache_read", "cache_write", "searches")
CENT = Decimal("0.01")
SMALLEST_SHOWN = Decimal("0.0001")


class Tally(TypedDict, total=False):
    input: int
    output: int
    cache_read: int
    cache_write: int
    searches: int
    cost: str | None  # Dollars. None when no price is known.
    estimated: bool
    incomplete: bool  # The cost leaves out calls that have no price.


def add(a: Tally, b: Tally) -> Tally:
    total: Tally = {}
    for name in COUNTS:
        if name in a or name in b:
            total[name] = a.get(name, 0) + b.get(name, 0)
    if costs := [tally["cost"] for tally in (a, b) if "cost" in tally]:
        known = [Decimal(cost) for cost in costs if cost is not None]
        total["cost"] = f"{sum(known):f}" if known else None
        if known and (None in costs or a.get("incomplete") or b.get("incomplete")):
            total["incomplete"] = True
    if "estimated" in a or "estimated" in b:
        total["estimated"] = a.get("estimated", False) or b.get("estimated", False)
    return total


def dollars(tally: Tally) -> str:
    cost = tally.get("cost", "0")
    if cost is None or (tally.get("incomplete") and not Decimal(cost)):
        return "unknown cost"
    amount = Decimal(cost)
    if tally.get("incomplete"):
        return f"at least {money(amount)}"
    if 0 < amount < SMALLEST_SHOWN:
        return f"under {money(SMALLEST_SHOWN)}"
    return f"about {money(amount)}" if tally.get("estimated") else money(amount)


def cents(tally: Tally) -> str:
    """Like `dollars`, to the nearest cent."""
    amount = Decimal(tally.get("cost") or 0)
    if amount >= CENT:
        rounding = ROUND_DOWN if tally.get("incomplete") else ROUND_HALF_UP
        return dollars({**tally, "cost": str(amount.quantize(CENT, rounding))})
    return f"under {money(CENT)}" if amount and not tally.get("incomplete") else dollars(tally)


def money(amount: Decimal) -> str:
    """Write an amount in dollars.

    Cents from a dollar up. Below that, where most replies are, up to four places.
    """
    size = abs(amount)
    digits = f"{size:,.2f}" if size >= 1 else f"{size:.4f}".removesuffix("0").removesuffix("0")
    return f"{'−' if amount < 0 else ''}${digits}"


def in_dollars(nanodollars: int) -> Decimal:
    return Decimal(nanodollars) / NANODOLLARS


def in_nanodollars(amount: Decimal) -> int:
    return round(amount * NANODOLLARS)

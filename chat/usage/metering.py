"""From the API's usage report to counts and a cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import takewhile
from typing import Any

from chat.claude.blocks import storable
from chat.models import Price
from chat.usage.prices import fast_factor, write_rates
from chat.usage.tally import in_nanodollars

MILLION = 10**6
US_ONLY_FACTOR = Decimal("1.1")
LARGEST_COUNT = 10**9  # Above any real call. A gateway's nonsense must not overflow the totals.
MOST_PARTS = 1000
# When Claude declines before any output, Anthropic bills only these.
BILLED_CATEGORIES = ("bio", "frontier_llm", "reasoning_extraction")


@dataclass(frozen=True)
class Part:
    """What one model did within a call."""

    model: str
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_hour: int = 0  # The share of `cache_write` that is kept for an hour.
    searches: int = 0
    is_us_only: bool = False
    is_fast: bool = False
    is_billed: bool = True

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def cost(self, price: Price) -> int:
        """Return the cost in nanodollars."""
        if not self.is_billed:
            return 0
        minutes, hour = write_rates(price)
        tokens = (
            self.input * price.input
            + self.output * price.output
            + self.cache_read * price.cache_read
            + (self.cache_write - self.cache_write_hour) * minutes
            + self.cache_write_hour * hour
        )
        if price.long_prompt_tokens is not None and self.prompt > price.long_prompt_tokens:
            tokens *= price.long_prompt_factor
        if self.is_us_only:
            tokens *= US_ONLY_FACTOR
        if self.is_fast:
            tokens *= fast_factor(price.model)
        return in_nanodollars(tokens / MILLION + self.searches * price.searches / 1000)

    def saved(self, price: Price) -> int:
        uncached = replace(self, input=self.prompt, cache_read=0, cache_write=0, cache_write_hour=0)
        return uncached.cost(price) - self.cost(price)


def read_usage(usage: dict[str, Any], *, asked: str, answered: str) -> list[Part]:
    """Split the API's `usage` into what each model did.

    Iterations come first, as the top-level counts leave out compaction and declined attempts.
    """
    listed = usage.get("iterations")
    iterations = [i for i in listed if isinstance(i, dict)] if isinstance(listed, list) else []
    parts = [_part(entry, str(entry.get("model") or asked)) for entry in iterations[-MOST_PARTS:]]
    parts = parts or [_part(usage, answered)]
    parts[-1] = replace(parts[-1], searches=_count(usage, "server_tool_use", "web_search_requests"))
    is_us_only, is_fast = usage.get("inference_geo") == "us", usage.get("speed") == "fast"
    return [replace(part, is_us_only=is_us_only, is_fast=is_fast) for part in parts]


def waive_declined(
    parts: list[Part], blocks: Sequence[dict[str, Any]], declined: dict[str, Any] | None
) -> list[Part]:
    """Mark the attempts that were declined before any output, for a reason that is not billed.

    Each attempt but the last ended in a `fallback` block; `declined` tells of the last.
    """
    handovers = list(takewhile(lambda block: block.get("type") == "fallback", blocks))
    reasons = dict(enumerate(block.get("trigger") for block in handovers))
    reasons[len(parts) - 1] = declined if len(handovers) == len(blocks) else None
    return [
        replace(part, is_billed=False) if _is_free(reasons.get(number)) else part
        for number, part in enumerate(parts)
    ]


def _is_free(reason: object) -> bool:
    return isinstance(reason, dict) and reason.get("category") not in BILLED_CATEGORIES


def _part(entry: dict[str, Any], model: str) -> Part:
    written = _count(entry, "cache_creation_input_tokens")
    return Part(
        storable(model),
        input=_count(entry, "input_tokens"),
        output=_count(entry, "output_tokens"),
        cache_read=_count(entry, "cache_read_input_tokens"),
        cache_write=written,
        cache_write_hour=min(written, _count(entry, "cache_creation", "ephemeral_1h_input_tokens")),
    )


def _count(value: Any, *path: str) -> int:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return int(value) if isinstance(value, int | float) and 0 <= value <= LARGEST_COUNT else 0

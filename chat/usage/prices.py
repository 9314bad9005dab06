"""What each model costs: Anthropic's list prices, unless the administrator has stored others."""

import re
from collections.abc import Collection
from decimal import Decimal

from chat.models import Price

LISTED_IN = "December 2026"
DATE_SUFFIX = re.compile(r"[-@]\d{8}$")


def _listed(model: str, tokens_in: str, tokens_out: str, cache_read: str, **tier: object) -> Price:
    return Price(
        model=model,
        input=Decimal(tokens_in),
        output=Decimal(tokens_out),
        cache_read=Decimal(cache_read),
        **tier,
    )


BUILT_IN = {
    price.model: price
    for price in [
        _listed("claude-opus-5-6", "4", "20", "0.20"),
        _listed("claude-sonnet-5-6", "2", "10", "0.10"),
        _listed("claude-fable-5-2", "8", "40", "0.20"),
        _listed(
            "claude-haiku-5-5",
            "0.10",
            "0.50",
            "0.01",
            long_prompt_tokens=100_000,
            long_prompt_factor=Decimal(5),
        ),
        _listed("claude-opus-5-5", "4", "20", "0.20"),
        _listed("claude-sonnet-5-5", "2", "10", "0.10"),
        _listed("claude-fable-5-1", "10", "50", "0.25"),
        _listed("claude-fable-5", "10", "50", "1"),
        _listed("claude-opus-5", "5", "25", "0.50"),
        _listed("claude-sonnet-5", "2", "10", "0.20"),
        _listed("claude-opus-4-8", "5", "25", "0.50"),
        _listed("claude-opus-4-7", "5", "25", "0.50"),
        _listed("claude-opus-4-6", "5", "25", "0.50"),
        _listed("claude-sonnet-4-6", "3", "15", "0.30"),
        _listed("claude-opus-4-5", "5", "25", "0.50"),
        _listed("claude-haiku-4-5", "1", "5", "0.10"),
    ]
}


def prices_of(model_ids: Collection[str]) -> dict[str, Price]:
    """A dated id costs what its undated one does. No other likeness counts: `claude-opus-5-7`
    is not `claude-opus-5`, and a reseller's id has the reseller's price."""
    undated = {model_id: DATE_SUFFIX.sub("", model_id) for model_id in model_ids}
    stored = Price.objects.filter(model__in={*undated, *undated.values()})
    known = BUILT_IN | {price.model: price for price in stored}
    found = {model_id: known.get(model_id) or known.get(undated[model_id]) for model_id in undated}
    return {model_id: price for model_id, price in found.items() if price}


def fast_factor(model_id: str) -> int:
    """How many times its usual token prices a model costs with `speed: "fast"`."""
    return 6 if model_id.startswith(("claude-opus-4-6", "claude-opus-4-7")) else 2


def write_rates(price: Price) -> tuple[Decimal, Decimal]:
    """What it costs to cache for five minutes, and for an hour."""
    return (
        price.input * Decimal("1.25") if price.cache_write is None else price.cache_write,
        price.input * 2 if price.cache_write_hour is None else price.cache_write_hour,
    )

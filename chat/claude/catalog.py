"""What each model can do, from the Models API and from what its server has refused before."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

EFFORTS = ("low", "medium", "high", "xhigh", "max")
IMPLIED_EFFORTS = ("low", "medium", "high", "max")
CLAUDE_ID = re.compile(r"claude-(opus|sonnet|haiku|fable|mythos)-(\d{1,2})(?:[-.](\d{1,2}))?(?!\d)")
# Asked for when a gateway names no limit. A server that allows less says so, and we remember.
UNLISTED_CLAUDE_OUTPUT = 32_000
UNLISTED_OUTPUT = 8192


class Feature(StrEnum):
    """The parts of a request that a model or gateway may lack."""

    THINKING = "thinking"  # Only ever lacked: it stands for both modes.
    ADAPTIVE_THINKING = "adaptive_thinking"
    THINKING_BUDGET = "thinking_budget"
    THINKING_DISPLAY = "thinking_display"
    BLOCK_BINDING = "block_binding"
    BETAS = "betas"
    EFFORT = "effort"
    CACHING = "caching"
    SYSTEM_MESSAGES = "system_messages"
    INLINE_TOOLS = "inline_tools"
    FALLBACKS = "fallbacks"
    IMAGES = "images"
    PDFS = "pdfs"
    CITATIONS = "citations"
    WEB_SEARCH = "web_search"
    WEB_FETCH = "web_fetch"
    DYNAMIC_FILTERING = "dynamic_filtering"
    CODE_EXECUTION = "code_execution"
    MCP = "mcp"


THINKING_MODES = {Feature.ADAPTIVE_THINKING, Feature.THINKING_BUDGET}
NEEDS = {
    Feature.THINKING: THINKING_MODES,
    Feature.BETAS: {Feature.BLOCK_BINDING, Feature.INLINE_TOOLS, Feature.FALLBACKS, Feature.MCP},
    Feature.SYSTEM_MESSAGES: {Feature.INLINE_TOOLS},
}
REPORTED = {
    Feature.THINKING_BUDGET: ["thinking", "types", "enabled"],
    Feature.BLOCK_BINDING: ["thinking"],
    Feature.ADAPTIVE_THINKING: ["thinking", "types", "adaptive"],
    Feature.THINKING_DISPLAY: ["thinking", "types", "adaptive"],
    Feature.IMAGES: ["image_input"],
    Feature.PDFS: ["pdf_input"],
    Feature.CITATIONS: ["citations"],
    Feature.WEB_SEARCH: ["server_tools", "web_search"],
    Feature.WEB_FETCH: ["server_tools", "web_search"],
    Feature.MCP: ["server_tools"],
    Feature.CODE_EXECUTION: ["server_tools", "code_execution"],
    # Despite its name, this means that sandbox code may call other tools.
    Feature.DYNAMIC_FILTERING: ["code_execution"],
}


@dataclass(frozen=True)
class Model:
    id: str
    name: str
    line: str = ""
    created_at: str = ""
    context_window: int | None = None
    max_output: int = UNLISTED_OUTPUT
    efforts: tuple[str, ...] = ()
    features: frozenset[Feature] = frozenset()
    checks_prefix: bool = True  # Whether it refuses thinking after anything before it changed.

    def has(self, feature: Feature) -> bool:
        return feature in self.features

    def without(self, lacks: Collection[str]) -> Self:
        """Apply what a server lacks: feature names, `effort:LEVEL` and `max_tokens:N`."""
        if not lacks:
            return self
        gone = {*lacks, *(feature for name in NEEDS if name in lacks for feature in NEEDS[name])}
        limits = [int(lack.partition(":")[2]) for lack in lacks if lack.startswith("max_tokens:")]
        efforts = () if Feature.EFFORT in gone else self.efforts
        # A model that refuses a thinking budget is newer than we took it for.
        newer = {Feature.ADAPTIVE_THINKING} if Feature.THINKING_BUDGET in lacks else set()
        return replace(
            self,
            features=frozenset(feature for feature in self.features | newer if feature not in gone),
            efforts=tuple(level for level in efforts if f"effort:{level}" not in gone),
            max_output=min([self.max_output, *limits]),
        )


def read_models(listing: Iterable[dict[str, Any]]) -> list[Model]:
    """The models in use, newest first."""
    models = [read_model(entry) for entry in listing if entry.get("lifecycle") != "retired"]
    return sorted(models, key=lambda model: model.created_at, reverse=True)


def read_model(entry: dict[str, Any]) -> Model:
    """Where a listing is silent, a Claude id implies the basics, and any other id only images.

    A server that cannot see images says so, whereas documents may vanish without a word.
    """
    model_id = str(entry["id"])
    claude = CLAUDE_ID.search(model_id)
    line = claude[1] if claude else ""
    version = (int(claude[2]), int(claude[3] or 0)) if claude else (0, 0)
    features = _implied_features(version) if claude else {Feature.IMAGES}
    efforts: tuple[str, ...] = IMPLIED_EFFORTS if version >= (4, 6) else ()
    capabilities = entry.get("capabilities")
    if isinstance(capabilities, dict):
        features |= {Feature.BETAS, Feature.CACHING, Feature.FALLBACKS}
        features = {
            feature
            for feature in Feature
            if _supports(capabilities, REPORTED.get(feature), unsaid=feature in features)
        }
        efforts = tuple(
            level
            for level in EFFORTS
            if _supports(capabilities, ["effort", level], unsaid=level in efforts)
        )
    # The Models API does not report system messages, so these versions are from the documentation.
    if version >= ((5, 5) if line in ("sonnet", "haiku") else (4, 8)):
        features.add(Feature.SYSTEM_MESSAGES)
        if Feature.BETAS in features:
            features.add(Feature.INLINE_TOOLS)
    return Model(
        id=model_id,
        name=entry.get("display_name") or model_id,
        line=entry.get("line") or line,
        created_at=str(entry.get("created_at") or ""),
        context_window=_limit(entry.get("max_input_tokens")),
        max_output=_limit(entry.get("max_tokens"))
        or (UNLISTED_CLAUDE_OUTPUT if claude else UNLISTED_OUTPUT),
        efforts=efforts,
        features=frozenset(features),
        checks_prefix=not claude or version > (5, 0),
    )


def _limit(listed: Any) -> int | None:
    """Gateways also list limits as decimals or text, and as 0 or -1 for none."""
    whole = str(listed).partition(".")[0]
    return int(whole) or None if whole.isdecimal() else None


def _implied_features(version: tuple[int, int]) -> set[Feature]:
    features = {Feature.THINKING_BUDGET, Feature.CACHING, Feature.IMAGES, Feature.PDFS}
    newer = {
        Feature.ADAPTIVE_THINKING,
        Feature.THINKING_DISPLAY,
        Feature.BETAS,
        Feature.BLOCK_BINDING,
    }
    return features | newer if version >= (4, 6) else features


def _supports(capabilities: Any, path: list[str] | None, *, unsaid: bool) -> bool:
    for name in path or ():
        capabilities = capabilities.get(name)
        if not isinstance(capabilities, dict):
            return unsaid
        if capabilities.get("supported") is False:
            return False
    return unsaid or (path is not None and capabilities.get("supported") is True)


def newest(models: Iterable[Model], line: str) -> Model | None:
    return next((model for model in models if model.line == line), None)

"""What a test can ask of the simulator, and what it can read back."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, get_args

from .wire import Json

Named = Literal["start", "mid_thinking", "mid_text", "mid_tool", "before_result", "before_stop"]
Moment = int | Named


@dataclass(frozen=True)
class Script:
    """One reply. Whatever is left unset behaves as it does without a script."""

    text: str | None = None
    thinking: Sequence[str] | None = None
    redacted: int = 0
    blocks: Sequence[Json] | None = None
    stop_reason: str | None = None
    stop_details: Json | None = None
    pace: float | None = None
    hold_after: Moment | None = None
    cut_after: Moment | None = None
    end_after: Moment | None = None
    error_after: Moment | None = None
    error: Json | None = None
    sse: bytes | None = None
    side: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.thinking, str):
            raise TypeError("thinking takes a list of summaries")
        for moment in (self.hold_after, self.cut_after, self.end_after, self.error_after):
            if isinstance(moment, str) and moment not in get_args(Named):
                raise ValueError(f"{moment!r} is not one of {', '.join(get_args(Named))}")


@dataclass(frozen=True)
class Fault:
    """One HTTP answer, given whatever the request holds. No body means the status's usual one."""

    status: int
    body: Any = None
    headers: Mapping[str, str] | None = None
    side: bool = False

    @classmethod
    def drop(cls, *, side: bool = False) -> Self:
        """Close the connection without an answer."""
        return cls(0, side=side)


@dataclass
class Record:
    """A request as it arrived. `status` is 0 for as long as no answer has begun."""

    method: str
    path: str
    headers: Mapping[str, str] = field(repr=False)
    raw: bytes = field(default=b"", repr=False)
    body: Any = None
    status: int = 0
    error: str = ""
    side: str = ""
    disconnected: bool = False

    @property
    def asks_for_message(self) -> bool:
        """Whether this is `POST /v1/messages`, or what stands for it on a cloud."""
        endings = ("/v1/messages", "/invoke", "-stream", "RawPredict", "rawPredict")
        return self.path.endswith(endings) and "count-tokens" not in self.path


@dataclass(eq=False)
class Switches:
    """The ways in which servers, gateways and accounts differ."""

    context_window: int | None = None
    max_request_bytes: int = 128 * 1024 * 1024
    retired: Collection[str] = field(default_factory=set)
    not_enabled: Collection[str] = field(default_factory=set)  # Models, on the clouds.
    deployments: Mapping[str, str] = field(default_factory=dict)  # Foundry's names for models.
    foundry_on_anthropic: bool = False
    zero_retention: bool = False
    lose_beta_header: bool = False
    let_through: bool = False
    allow_trailing_thinking: bool = False
    allow_empty_content: bool = False
    allow_older_edits: bool = False
    no_models_api: bool = False
    no_skills: bool = False
    refuse_attachment: Callable[[bytes], bool] | Collection[str] = field(default_factory=set)
    # These two expire what exists at the next request, and then turn themselves off.
    expire_containers: bool = False
    expire_files: bool = False

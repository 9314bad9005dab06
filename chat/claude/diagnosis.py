"""From an error body to its cause.

Gateways wrap, escape and reword errors and change their status, so the words of the whole body
are read first and the status last. The order of the rules matters: each comment says why.
"""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from chat.claude.catalog import Feature
from chat.claude.errors import ApiError

BODY_READ = 20_000
MESSAGE_KEPT = 2000
DEEPEST_WRAPPING = 12
# Validators quote the request back, and a prompt may well talk about thinking errors.
QUOTED_REQUEST_KEYS = ("input", "messages", "request", "request_body", "prompt")


class Cause(StrEnum):
    THINKING_PREFIX = "thinking_prefix"
    THINKING_DAMAGED = "thinking_damaged"
    THINKING_REQUIRED = "thinking_required"
    MALFORMED_TURN = "malformed_turn"
    SEARCH_RESULTS = "search_results"
    ATTACHMENT = "attachment"
    MISSING_ATTACHMENT = "missing_attachment"
    UNREADABLE_ATTACHMENT = "unreadable_attachment"
    SANDBOX_FILE = "sandbox_file"
    CONTAINER = "container"
    TOO_MANY_TOKENS = "too_many_tokens"
    TOO_MANY_BYTES = "too_many_bytes"
    PARAMETER = "parameter"
    TOOL_SERVER = "tool_server"
    MODEL = "model"
    KEY = "key"
    PERMISSION = "permission"
    SPEND_LIMIT = "spend_limit"
    RATE_LIMIT = "rate_limit"
    OVERLOADED = "overloaded"
    SERVER = "server"
    UNREACHABLE = "unreachable"
    UNPLACED = "unplaced"
    UNEXPECTED = "unexpected"


THINKING_CAUSES = (Cause.THINKING_PREFIX, Cause.THINKING_DAMAGED)
PASSING_CAUSES = (Cause.RATE_LIMIT, Cause.OVERLOADED, Cause.SERVER, Cause.UNREACHABLE)


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    message: str = ""  # The server's own words.
    status: int = 0
    request_id: str = ""
    # The (message, block) indexes that the error names, first one first.
    paths: list[tuple[int, int | None]] = field(default_factory=list)
    lack: str = ""  # What to stop sending, as `Model.without` takes it.
    file_kind: str = ""  # "image" or "pdf", when the error says which.
    token_limit: int | None = None
    output_room: int | None = None  # Tokens left for the answer, when only `max_tokens` is over.


THINKING_BLOCK = r"(redacted.?thinking|thinking.{0,3}(content )?blocks?|reasoning.?(content|block))"
NOT_OUR_FAULT = r"api_error|overloaded|internal (server )?error|time.?out|authentication_error"
REFUSED = (
    r"(extra inputs|not permitted|not supported|unsupported|not support|unknown|unrecogni[sz]ed"
    r"|unexpected|not allowed|invalid|not enabled|not available|does not match|should be)"
)
RULES = [
    (cause, re.compile(pattern))
    for cause, pattern in [
        # Contains the text of a damaged signature and names a parameter, so it goes first.
        (
            Cause.THINKING_PREFIX,
            r"bound to (a different|another) conversation|prefix.binding.mismatch",
        ),
        # Talks of thinking blocks, but leaving them out is what causes it.
        (
            Cause.THINKING_REQUIRED,
            r"expected thinking or redacted_thinking"
            r"|(start|begin|open)s? with (a |its )?(redacted_)?thinking",
        ),
        # The signature of a request or a token, which has nothing to do with thinking.
        (
            Cause.KEY,
            r"(request|jwt|token|hmac) signature|signature(doesnotmatch| expired: \d)"
            r"|invalidsignatureexception",
        ),
        (
            Cause.THINKING_DAMAGED,
            r"signature (in|of|on|for|from) (\w+ ){0,2}(thinking|reasoning)"
            r"|(thinking|thought|reasoning)( block)?s?.signature"
            r"|content\W+\w+\W+(member\.)?(redacted_thinking|thinking|reasoningcontent)\."
            r"|content\W+\w+\W+(invalid )?signature|in the final position cannot contain thinking"
            r"|final block in an assistant message cannot be",
        ),
        (
            Cause.SPEND_LIMIT,
            r"spend.limit|api usage limits|credit balance|billing_error|insufficient.(quota|credit)"
            r"|budget.(has been )?exceeded|exceeded.budget|organization_on_hold",
        ),
        (
            Cause.RATE_LIMIT,
            r"rate.?limit.{0,200}per (minute|day)|throttl|too many (requests|tokens, please wait)",
        ),
        (Cause.CONTAINER, r"container\b.{0,80}(expired|not found|not exist|no longer|invalid)"),
        (Cause.SANDBOX_FILE, r"file_expired|file\b.{0,60}(not found|has expired)|container_upload"),
        (Cause.SEARCH_RESULTS, r"encrypted_(content|index|stdout)"),
        (
            Cause.ATTACHMENT,
            r"media_(processing|download)_failed|image_dimensions|document_text_limit"
            r"|\.(image|pdf|document)\.source|\bpdfs?\b|too much media"
            r"|(process|decode|read|invalid|unsupported|many|of \d+) (the )?"
            r"(image|document(?! index))"
            r"|image.{0,30}(exceed|too (large|big)|not match|not supported|invalid|not valid)",
        ),
        (
            Cause.TOO_MANY_TOKENS,
            r"(prompt|input|conversation) is too (long|large)|exceed.{0,30}context|too many tokens"
            r"|context.(length|window|size|limit).{0,30}(exceed|is \d|too)|maximum context"
            r"|token count.{0,30}exceed|too many (input tokens|messages)|json_values_limit",
        ),
        (
            Cause.TOO_MANY_BYTES,
            r"request_too_large|(entity|payload|body|request|content) (is )?too large"
            r"|exceeds the maximum (allowed )?(size|number of bytes)|too many total text bytes"
            r"|(payload|body|request) size.{0,20}exceed",
        ),
        (Cause.TOOL_SERVER, r"mcp.server|connect\w* to (the )?mcp"),
    ]
]
# Tried after the parameters, whose errors use many of the same words.
LATE_RULES = [
    (cause, re.compile(pattern))
    for cause, pattern in [
        (
            Cause.PARAMETER,
            r"budget_tokens|temperature|top_[pk]\b|tool_choice|clear_thinking|context_management"
            r"|thinking\.type|output_config|to turn thinking off",
        ),
        # A thinking error in words that we do not know: it names a place in the history, or else
        # speaks of the blocks without being a fault of the server's or the key's.
        (Cause.THINKING_DAMAGED, rf"messages\W+\d+.{{0,200}}(thinking|{THINKING_BLOCK})"),
        (Cause.THINKING_DAMAGED, rf"^(?!.*({NOT_OUR_FAULT})).*{THINKING_BLOCK}"),
        (
            Cause.MALFORMED_TURN,
            r"tool.?(use|result)|content blocks? must|non-empty content|surrogate|prefill"
            r"|content field.{0,40}empty|text field.{0,60}blank|trailing whitespace|citation"
            r"|roles must alternate|container_id is required|role system must|compaction"
            r"|messages\W+\w+\W+content.{0,80}(extra inputs|field required|input (should|tag))",
        ),
        (
            Cause.MODEL,
            r"not_found_error.{0,40}model|model: \S+.{0,40}not_found|model_not_found"
            r"|model.{0,80}(not found|not exist|retired|end.of.(its )?life|no longer|decommission)"
            r"|(invalid|unknown) model|model identifier is invalid",
        ),
        (Cause.KEY, r"authentication_error|(invalid|incorrect) (x-)?api.key|api.key.{0,20}expired"),
        (Cause.PERMISSION, r"permission_error|data retention"),
        (Cause.OVERLOADED, r"overloaded"),
        (Cause.RATE_LIMIT, r"rate.?limit"),
    ]
]
LACKS = [
    (lack, re.compile(pattern))
    for lack, pattern in [
        (Feature.BLOCK_BINDING, r"block_binding|thinking-binding-controls"),
        (Feature.INLINE_TOOLS, r"inline-tools|tool_addition|tool_removal"),
        (Feature.FALLBACKS, r"server-side-fallback|\bfallbacks:"),
        (Feature.MCP, r"mcp-client-|mcp_servers: extra|mcp_toolset|mcp_servers_disabled"),
        (Feature.BETAS, r"anthropic.beta|beta (flag|header)"),
        (Feature.THINKING_DISPLAY, r"thinking\S*\.display|\bdisplay:"),
        (Feature.THINKING_BUDGET, r"thinking.type.enabled is"),
        (Feature.ADAPTIVE_THINKING, r"adaptive thinking is not|(tag|type.) ?adaptive"),
        (Feature.SYSTEM_MESSAGES, r"role:? system(?! must)|\.role: input should be|system role"),
        (Feature.CACHING, r"cache_control|prompt caching"),
        (Feature.THINKING, r"(^|\W )thinking:|support (extended )?thinking"),
        (Feature.THINKING, r"(parameter|field|argument)\w*\W+(supplied\W+)?thinking\b"),
        (Feature.EFFORT, r"output_config|\beffort\b"),
        (Feature.CITATIONS, r"document\.citations|support citations"),
        (Feature.DYNAMIC_FILTERING, r"programmatic tool calling|allowed_callers"),
        (Feature.WEB_SEARCH, r"web_search_\d|web search"),
        (Feature.WEB_FETCH, r"web_fetch_\d|web fetch"),
        (Feature.CODE_EXECUTION, r"code_execution_\d|code execution (tool )?is"),
    ]
]
BY_STATUS = {
    400: Cause.UNPLACED,
    401: Cause.KEY,
    402: Cause.SPEND_LIMIT,
    403: Cause.PERMISSION,
    408: Cause.SERVER,
    409: Cause.SERVER,
    413: Cause.TOO_MANY_BYTES,
    422: Cause.UNPLACED,
    429: Cause.RATE_LIMIT,
    529: Cause.OVERLOADED,
}
PATH = re.compile(r"messages[.\[/](\d{1,6})\]?(?:[./]content[.\[/](\d{1,6}))?")


def diagnose(error: ApiError) -> Diagnosis:
    if error.status == 0:
        return Diagnosis(Cause.UNREACHABLE, error.body, request_id=error.request_id)
    fields = list(_fields(error.body[:BODY_READ]))
    words = _normalise(" | ".join(value for _, value in fields))
    said = [value for name, value in fields if name in ("message", "detail", "error", "")]
    request_ids = [value for name, value in fields if name == "request_id"]
    found = Diagnosis(
        cause=Cause.UNPLACED,
        message=max(said, key=len, default=error.body).strip()[:MESSAGE_KEPT],
        status=error.status,
        request_id=(error.request_id or next(iter(request_ids), ""))[:100],
        paths=[(int(m), int(b) if b else None) for m, b in dict.fromkeys(PATH.findall(words))],
    )
    cause = _first_match(RULES, words)
    if cause in (None, Cause.TOOL_SERVER) and (lack := _lack(words)):
        return replace(found, cause=Cause.PARAMETER, lack=lack)
    cause = cause or _first_match(LATE_RULES, words) or _by_status(error.status, words)
    found = replace(found, cause=cause)
    if cause is Cause.ATTACHMENT:
        kinds = [kind for kind in ("image", "pdf") if kind in words]
        return replace(found, file_kind=kinds[0] if len(kinds) == 1 else "")
    return _with_limits(found, words) if cause is Cause.TOO_MANY_TOKENS else found


def _fields(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Every string in the body with its key, unwrapping JSON that sits inside strings."""
    if depth > DEEPEST_WRAPPING:
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            if key not in QUOTED_REQUEST_KEYS:
                yield from _fields(inner, key, depth + 1)
    elif isinstance(value, list):
        if name == "loc":
            yield name, ".".join(map(str, value)) + "."
        for inner in value:
            yield from _fields(inner, name, depth + 1)
    elif isinstance(value, str):
        try:
            wrapped = json.loads(value)
        except (ValueError, RecursionError):
            wrapped = None
        if isinstance(wrapped, dict | list | str):
            yield from _fields(wrapped, name, depth + 1)
        else:
            yield name, value


def _normalise(text: str) -> str:
    """Lower case, on one line, without the quotes and escapes that gateways add or lose."""
    text = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), html.unescape(text))
    text = re.sub(r"\\+[nrt]", " ", text)
    return " ".join(re.sub(r"[`'\"‘’“”\\]", "", text).lower().split())


def _first_match(rules: list[tuple[Cause, re.Pattern[str]]], words: str) -> Cause | None:
    return next((cause for cause, pattern in rules if pattern.search(words)), None)


def _lack(words: str) -> str:
    if level := re.search(r"not support effort level (\w+)", words):
        return f"effort:{level[1]}"
    if limit := re.search(
        r"max_tokens(?:: \d+ >|.{0,50}(?:at most|equal to|limit of)) (\d+)", words
    ):
        return f"max_tokens:{limit[1]}"
    if not re.search(REFUSED + "|disabled", words):
        return ""
    return next((lack for lack, pattern in LACKS if pattern.search(words)), "")


def _by_status(status: int, words: str) -> Cause:
    if "invalid_request_error" in words and (status in (200, 429) or status >= 500):
        return Cause.UNPLACED
    if status in BY_STATUS:
        return BY_STATUS[status]
    if status >= 500 or re.search(r"api_error|timeout_error|server error", words):
        return Cause.SERVER
    return Cause.UNEXPECTED


def _with_limits(found: Diagnosis, words: str) -> Diagnosis:
    if total := re.search(r"(\d+) \+ \d+ > (\d+)", words):
        limit = int(total[2])
        return replace(found, token_limit=limit, output_room=limit - int(total[1]))
    stated = re.search(r"(?:> |context (?:length is |size \())(\d+)", words)
    return replace(found, token_limit=int(stated[1]) if stated else None)

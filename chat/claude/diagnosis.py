"""From an error body to its cause.

Gateways wrap, escape and reword errors and change their status, so the words of the whole body
are read first and the status last. The order of the rules matters: each comment says why.
"""

import re
from dataclasses import dataclass, field, replace
from enum import StrEnum

from chat.claude.blocks import storable
from chat.claude.catalog import Feature
from chat.claude.error_body import ErrorBody, read_error_body
from chat.claude.errors import ApiError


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
    CONTENT_FILTER = "content_filter"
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
SERVER_FAULT = r"api_error|overloaded|internal (server )?error|time.?out"
NOT_OUR_FAULT = SERVER_FAULT + r"|(authentication|permission|rate_limit)_error"
REFUSED = (
    r"extra inputs|not permitted|not support|unsupported|unrecogni[sz]ed|not allowed|not enabled"
    r"|does not match|should be|disabled"
)
# A failing server uses these words too, and a lack is remembered for good.
PERHAPS_REFUSED = r"unknown|unexpected|invalid|not available"
RULES = [
    (cause, re.compile(pattern))
    for cause, pattern in [
        # Contains the text of a damaged signature and names a parameter, so it goes first.
        (
            Cause.THINKING_PREFIX,
            r"(bound|tied|belongs?|created|made|signed) \w+ (a different|another) conversation"
            r"|prefix.binding.mismatch",
        ),
        # Talks of thinking blocks, but leaving them out is what causes it.
        (
            Cause.THINKING_REQUIRED,
            r"expected thinking or redacted_thinking"
            r"|(start|begin|open)s? with (a |its )?(redacted_)?thinking"
            r"|thinking mode must be passed back|reasoning_content is missing"
            r"|call is missing a thought_signature",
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
            r"|final block in an assistant message cannot be|invalid data in redacted"
            rf"|{THINKING_BLOCK}.{{0,80}}(be modified|must remain|altered|tampered|corrupt)",
        ),
        (
            Cause.SPEND_LIMIT,
            r"spend(ing)?.(limit|cap)|api usage limits|monthly usage (limit|cap)|billing_error"
            r"|credit balance|out of credits|insufficient.(quota|credit|balance|funds)"
            r"|budget.(has been )?exceeded|exceeded.budget|organization_on_hold",
        ),
        (
            Cause.RATE_LIMIT,
            r"(rate.?limit.{0,200}|tokens |requests )per.(min|hour|day)|throttl"
            r"|too many (requests|tokens, please wait)",
        ),
        # Whatever part of the service these name, it will be back.
        (Cause.OVERLOADED, r"overloaded_error"),
        (Cause.SERVER, r"temporarily (not |un)available"),
        (Cause.CONTENT_FILTER, r"content.(filter|policy)|guardrail"),
        (Cause.CONTAINER, r"container\b.{0,80}(expired|not found|not exist|invalid)"),
        (
            Cause.SANDBOX_FILE,
            r"file_expired|container_upload|not_found_error.{0,40}\bfile\b"
            r"|\bfile_.{0,80}(not found|expired)|(not found|expired).{0,20}\bfile_",
        ),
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
            r"(prompt|input|conversation) is too (long|large)|too many tokens"
            r"|exceed.{0,30}context(?! (cancel|deadline))"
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
# Tried after the parameters, whose errors use many of the same words. The status leads the text.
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
        (Cause.KEY, r"^401 "),
        (Cause.THINKING_DAMAGED, rf"^(?!403 |.*({NOT_OUR_FAULT})).*{THINKING_BLOCK}"),
        (
            Cause.MALFORMED_TURN,
            r"tool.?(use|result)|content blocks? must|non-empty content|surrogate|prefill"
            r"|content field.{0,40}empty|text field.{0,60}blank|trailing whitespace|citation"
            r"|roles must alternate|container_id is required|role system must|compaction"
            r"|messages\W+\w+\W+content.{0,80}(extra inputs|field required|input (should|tag))"
            r"|messages\W+\w+\W+content.{0,80}unknown (variant|field)",
        ),
        (
            Cause.MODEL,
            r"^(404|410) .*\bmodel\b|not_found_error.{0,40}model|model:.{0,80}not_found"
            r"|model_not_found|model \S{1,80} (is|has been) (deprecated|removed|discontinued)"
            r"|model.{0,80}(not found|not exist|retired|end.of.(its )?life|no longer|decommission)"
            r"|(invalid|unknown) model|model identifier is invalid",
        ),
        (Cause.KEY, r"authentication_error|(invalid|incorrect) (x-)?api.key|api.key.{0,20}expired"),
        (Cause.PERMISSION, r"permission_error|data retention"),
        (Cause.PERMISSION, r"(organi[sz]ation|account|workspace) .{0,20}(disabled|suspended)"),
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
        (Feature.THINKING_DISPLAY, r"thinking\S{0,30}\.display|\bdisplay:"),
        (Feature.THINKING_BUDGET, r"thinking.type.enabled is|thinking: input tag enabled"),
        (Feature.THINKING_BUDGET, r"thinking.type: input should be adaptive"),
        (Feature.ADAPTIVE_THINKING, r"thinking.type: input should be (enabled|disabled)"),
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
# An error that names a block in the history is about that block, unless we added one of these.
LACKS_IN_BLOCKS = (Feature.CACHING, Feature.CITATIONS, Feature.INLINE_TOOLS)
MAX_TOKENS = re.compile(
    r"max_tokens(?:: \d+ >|.{0,60}(?:at most|equal to|limit of|<=|is \[\d+,)) ([1-9]\d{1,8})"
)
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
    body = read_error_body(error.body)
    words = body.words
    found = Diagnosis(
        cause=Cause.UNPLACED,
        message=body.message,
        status=error.status,
        request_id=storable(error.request_id or body.request_id)[:100],
        paths=[(int(m), int(b) if b else None) for m, b in dict.fromkeys(PATH.findall(words))],
    )
    cause = _first_match(RULES, words)
    names_block = any(block is not None for _, block in found.paths)
    if cause in (None, Cause.TOOL_SERVER) and (lack := _lack(words, names_block)):
        return replace(found, cause=Cause.PARAMETER, lack=lack)
    cause = cause or _first_match(LATE_RULES, f"{error.status} {words}")
    cause = cause or _by_status(error.status, body)
    found = replace(found, cause=cause)
    if cause is Cause.ATTACHMENT:
        kinds = [kind for kind in ("image", "pdf") if kind in words]
        return replace(found, file_kind=kinds[0] if len(kinds) == 1 else "")
    return _with_limits(found, words) if cause is Cause.TOO_MANY_TOKENS else found


def _first_match(rules: list[tuple[Cause, re.Pattern[str]]], words: str) -> Cause | None:
    return next((cause for cause, pattern in rules if pattern.search(words)), None)


def _lack(words: str, names_block: bool) -> str:
    if level := re.search(r"not support effort level (\w{1,20})", words, re.ASCII):
        return f"effort:{level[1]}"
    if limit := MAX_TOKENS.search(words):
        return f"max_tokens:{limit[1]}"
    is_refusal = re.search(REFUSED, words) or (
        re.search(PERHAPS_REFUSED, words) and not re.search(SERVER_FAULT, words)
    )
    lacks = (lack for lack, pattern in LACKS if is_refusal and pattern.search(words))
    return next((lack for lack in lacks if lack in LACKS_IN_BLOCKS or not names_block), "")


def _by_status(status: int, body: ErrorBody) -> Cause:
    words = body.words
    if status in (200, 429) or status >= 500:  # The ones that gateways put in place of others.
        if status == 200 or body.inner_status in (400, 413, 422):
            status = body.inner_status or status
        if status != 413 and re.search(r"invalid_(request|argument)|validationexception", words):
            return Cause.UNPLACED
    if status in BY_STATUS:
        return BY_STATUS[status]
    if status >= 500 or re.search(r"api_error|timeout_error|server error", words):
        return Cause.SERVER
    is_error_event = status == 200 and words.startswith("error | ")
    return Cause.UNPLACED if is_error_event else Cause.UNEXPECTED


def _with_limits(found: Diagnosis, words: str) -> Diagnosis:
    if total := re.search(r"(\d{1,9}) \+ \d+ > (\d{1,9})", words):
        limit = int(total[2])
        return replace(found, token_limit=limit, output_room=limit - int(total[1]))
    stated = re.search(r"(?:> |context (?:length is |size \())(\d{1,9})", words)
    return replace(found, token_limit=int(stated[1]) if stated else None)

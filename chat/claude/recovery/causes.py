"""Why a request can fail, and the words by which each cause is known.

The rules read `ErrorBody.words`. The first that matches wins, and the comments say why the order
is as it is.
"""

import re
from enum import StrEnum


class Cause(StrEnum):
    THINKING_PREFIX = "thinking_prefix"
    THINKING_DAMAGED = "thinking_damaged"
    THINKING_REQUIRED = "thinking_required"
    MALFORMED_TURN = "malformed_turn"
    TOOL_CHANGE = "tool_change"
    TOOL_DEFINITION = "tool_definition"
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
    MODEL_NOT_ENABLED = "model_not_enabled"
    REGION = "region"
    MISSING_LIBRARY = "missing_library"
    DATA_RETENTION = "data_retention"
    KEY = "key"
    WORKSPACE = "workspace"
    INFERENCE_GEO = "inference_geo"
    PERMISSION = "permission"
    SPEND_LIMIT = "spend_limit"
    RATE_LIMIT = "rate_limit"
    OVERLOADED = "overloaded"
    SERVER = "server"
    UNREACHABLE = "unreachable"
    UNPLACED = "unplaced"
    UNEXPECTED = "unexpected"


THINKING_CAUSES = (Cause.THINKING_PREFIX, Cause.THINKING_DAMAGED)
MODEL_CAUSES = (Cause.MODEL, Cause.MODEL_NOT_ENABLED, Cause.REGION, Cause.DATA_RETENTION)
PASSING_CAUSES = (Cause.RATE_LIMIT, Cause.OVERLOADED, Cause.SERVER, Cause.UNREACHABLE)

Rules = list[tuple[Cause, str]]

THINKING = (
    r"(redacted.?thinking|thinking.{0,3}(content )?blocks?|thinking content"
    r"|reasoning.?(content|block|item))"
)
# A limit on the answer that follows from the length of this one prompt.
ROOM_LEFT = (
    r"max_tokens (?:must be at most|must be <=|cannot exceed) (\d{1,9})\b.{0,40}"
    r"\b(?:prompt|input|context|messages)\b"
)
# Phrases that mean one thing, whatever status a gateway has put on them.
CERTAIN: Rules = [
    (Cause.MISSING_LIBRARY, r"^error \| missing_library "),
    # Contains the text of a damaged signature and names a parameter, so it goes first.
    (
        Cause.THINKING_PREFIX,
        r"(bound|tied|belongs?|created|made|signed|originate[sd]) \w+ (a different|another) conv"
        r"|prefix.(binding.)?mismatch\b|(to|use) drop_block|block that preceded"
        r"|(before|preceding) (this|the) (thinking )?block.{0,30}(differ|chang|modified)"
        r"|(differ|chang).{0,40}block was (created|made|signed)",
    ),
    # Talks of thinking blocks, but leaving them out is what causes it.
    (
        Cause.THINKING_REQUIRED,
        r"expected thinking( or redacted_thinking|,? but)"
        r"|(start|begin|open)s? with (a |its )?(redacted_)?thinking"
        r"|thinking mode must be passed back|reasoning_content is missing"
        r"|call is missing a thought_signature"
        rf"|^(?!.*signature).*(missing (a |its |the )?{THINKING}|thinking blocks? \w+ required)",
    ),
    # The signature of a request or a token, which has nothing to do with thinking.
    (
        Cause.KEY,
        r"^(?!.*content\W+\d).*(request|jwt|token|hmac) signature"
        r"|signature(doesnotmatch| expired: \d)|invalidsignatureexception",
    ),
    # Some gateways mask the parts of a path with stars.
    (
        Cause.THINKING_DAMAGED,
        r"signature (in|of|on|for|from) (\w+ ){0,2}(thinking|reasoning)"
        r"|(thinking|thought|reasoning)( block)?s?.signature|\*\.(signature|thinking):"
        r"|content\W+\w+\W+(member\.)?(redacted_thinking|thinking|reasoningcontent)\."
        r"|content\W+\w+\W+(invalid )?signature(?! (in|of|on) )"
        r"|thinking\W+signature|in the final position cannot contain thinking"
        rf"|final block in an assistant message cannot be|invalid \w+ in (an? |the )?{THINKING}"
        rf"|{THINKING}.{{0,80}}(be modified|must remain|altered|tampered|corrupt)"
        rf"|(decrypt|encrypted content).{{0,80}}{THINKING}|thinking.{{0,20}}签名",
    ),
    (
        Cause.WORKSPACE,
        r"anthropic-workspace-id|not scoped to a workspace|workspace \S*wrkspc_\w+ not found",
    ),
    (Cause.INFERENCE_GEO, r"inference_geo_required"),
    # Passes on whatever that server said, such as a rate limit of its own.
    (Cause.TOOL_SERVER, r"mcp.server|connect\w* to (the )?mcp"),
    (
        Cause.SPEND_LIMIT,
        r"spend(ing)?.(limit|cap)|api usage limits|monthly usage (limit|cap)|organization_on_hold"
        r"|billing(_error| hard limit| details)|credit balance|out of (credits|funds|extra usage)"
        r"|insufficient.(user.)?(quota|credit|balance|funds)|(quota|balance) is not enough"
        r"|budget.(has been )?exceeded|exceeded.budget|key limit exceeded|余额不足"
        r"|used (up|all).{0,30}credits|credits.{0,15}exhausted",
    ),
    (
        Cause.RATE_LIMIT,
        r"(rate.?limit.{0,200}|tokens |requests )per.(min|hour|day)|throttl"
        r"|too many (requests|tokens, please wait)",
    ),
    # Whatever part of the service these name, it will be back.
    (Cause.SERVER, r"temporarily (not |un)available"),
    (Cause.DATA_RETENTION, r"data.retention|zero.retention|\bzdr\b"),
    (
        Cause.MODEL_NOT_ENABLED,
        r"(dont|do not|not) have access to the model|model use case details|model access is denied"
        r"|publisher model.{0,300}not have access|deploymentnotfound|data.sharing",
    ),
    (
        Cause.REGION,
        r"not (servable|available|supported|offered) in (this |your |the )?(region|location)"
        r"|scoped to a valid region|on-demand throughput isnt",
    ),
    (Cause.PERMISSION, r"data policy"),
    (Cause.CONTENT_FILTER, r"content.(filter|policy)|guardrail"),
    (
        Cause.CONTAINER,
        r"container\b(?!.{0,80}(skill|string)).{0,80}(expired|not found|not exist|invalid)",
    ),
    (
        Cause.SANDBOX_FILE,
        r"file_expired|container_upload|not_found_error.{0,40}\bfile\b"
        r"|\bfile_.{0,80}(not found|expired)|(not found|expired).{0,20}\bfile_",
    ),
    (Cause.SEARCH_RESULTS, r"encrypted_(content|index|stdout)"),
    # One file, then the whole request, whose errors may well suggest sending fewer files.
    (
        Cause.ATTACHMENT,
        r"media_(processing|download)_failed|image_dimensions|document_text_limit|too much media"
        r"|\.(image|pdf|document)\.source|(image|pdf).{0,30}(exceed|too (large|big))",
    ),
    (
        Cause.TOO_MANY_TOKENS,
        r"(prompt|input|conversation) (is )?too (long|large)|too many (input )?tokens"
        r"|(exceed|(long|larg|great)er than|not fit).{0,30}context(?! (cancel|deadline))"
        r"|context.(length|window|size|limit).{0,30}(exceed|is \d|too)"
        r"|maximum (context|(prompt|input|model) length)|model token limit|range of input length"
        r"|(token count|input tokens|(prompt|input|content) length).{0,30}exceed|prompt exceeds"
        r"|reduce the length of the messages|too many messages|messages: list should have at most"
        r"|tokens.{0,30}(over|above) the models? limit|exceed.{0,20}input limit"
        rf"|required for long context|json_values_limit|{ROOM_LEFT}",
    ),
    (
        Cause.TOO_MANY_BYTES,
        r"request_too_large|(entity|payload|body|request|content) (is )?too large"
        r"|exceeds the maximum (allowed )?(size|number of bytes)|too many total text bytes"
        r"|(payload|body|request) size.{0,20}exceed|\bbody\b.{0,60}length (limit|less than)",
    ),
]
# Mere mentions, which refused parameters and failing servers make too. The status leads the text.
LIKELY: Rules = [
    (Cause.KEY, r"^401 "),
    (
        Cause.PARAMETER,
        r"budget_tokens|temperature|top_[pk]\b|tool_choice|clear_thinking|context_management"
        r"|thinking\.type|output_config|to turn thinking off|^400 .*max_tokens",
    ),
    # Thinking as the subject of the complaint, before the faults that only happen to be near it.
    (
        Cause.THINKING_DAMAGED,
        rf"^400 (.*[|:] )?((an?|the|this|each|invalid|unexpected) )?{THINKING}"
        r"|^400 .*(tag|variant|type:?) thinking\b",
    ),
    (
        Cause.ATTACHMENT,
        r"\bpdfs?\b|(process|decode|read|invalid|unsupported|many|of \d+|tag|variant) (the )?"
        r"(image|document(?! index))|image.{0,30}(not match|not supported|invalid|not valid)",
    ),
    (
        Cause.MALFORMED_TURN,
        r"tool.?(use|result|call)|content blocks? must|surrogate|prefill|citation|compaction"
        r"|non-empty|(content field|message).{0,60}empty|text field.{0,60}blank|trailing whitespace"
        r"|must alternate|container_id is required|role system must"
        r"|messages\W+\w+\W+content.{0,80}(extra inputs|field required|input (should|tag))"
        r"|messages\W+\w+\W+content.{0,80}unknown (variant|field)",
    ),
    (Cause.THINKING_DAMAGED, rf"^400 .*({THINKING}|messages\W+\d+.{{0,200}}thinking)"),
    (Cause.ATTACHMENT, r"^(400|404|415) .*\b(images?|documents?|multimodal)\b"),
    (
        Cause.CONTENT_FILTER,
        r"moderation|was flagged|inappropriate content|violat\w+ .{0,30}polic|considered high risk",
    ),
    (
        Cause.MODEL,
        r"^(404|410) .*(\bmodel\b|deployment|no endpoints)|not_found_error.{0,40}model"
        r"|model:.{0,80}not_found|model_not_found|model identifier is invalid|inference profile"
        r"|(model|claude) (\S{1,80} )?(is|was|has been) (deprecated|retired|removed|discontinued)"
        r"|model.{0,80}(not found|not exist|retired|end.of.(its )?life|no longer|decommission)"
        r"|(invalid|unknown|unsupported|not a valid|no such) model|model is not supported",
    ),
]
# What remains when it was not the request's fault.
ACCOUNT: Rules = [
    (
        Cause.KEY,
        r"authentication_error|(invalid|incorrect) (x-)?api.key"
        r"|(api.key|security token|bearer token).{0,40}(expired|invalid|not valid)"
        r"|expiredtoken|unrecognizedclient|unauthenticated|authentication failed",
    ),
    (
        Cause.PERMISSION,
        r"permission_error|(not|only) authori[sz]ed|unsupported.countr"
        r"|(organi[sz]ation|account|workspace) .{0,20}(disabled|suspended)",
    ),
    (Cause.OVERLOADED, r"overloaded|serviceunavailableexception|modelnotready"),
    (Cause.SERVER, r"(internalserver|modelstreamerror|modeltimeout)exception"),
    (Cause.RATE_LIMIT, r"rate.?limit"),
]


def first_match(rules: Rules, words: str) -> Cause | None:
    """Return the cause of the first rule that matches these words.

    Patterns are compiled on first use, and so cost nothing at start-up.
    """
    return next((cause for cause, pattern in rules if re.search(pattern, words)), None)

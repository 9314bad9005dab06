"""Which of our settings an error refuses, named as `Model.without` takes it."""

import re

from chat.claude.catalog import Feature

# A narrower setting comes before the one that holds it, so that no more is given up than must be.
NAMES = [
    (Feature.BLOCK_BINDING, r"block_binding|thinking-binding-controls"),
    (Feature.INLINE_TOOLS, r"inline-tools|tool_addition|tool_removal"),
    (Feature.FALLBACKS, r"server-side-fallback|\bfallbacks:|(field|parameter|key)\W+fallbacks"),
    (Feature.MCP, r"mcp-client-|mcp_servers: extra|mcp_toolset|mcp_servers_disabled"),
    (Feature.MCP, r"(field|parameter|key)\W+mcp_servers(?!\.)"),
    (Feature.BETAS, r"anthropic.beta|beta (flag|header)"),
    (Feature.THINKING_DISPLAY, r"thinking.{0,60}\bdisplay\b|\bdisplay:|(field|key)\W+display"),
    (Feature.THINKING_BUDGET, r"thinking.type.enabled is|thinking: input tag enabled"),
    (Feature.THINKING_BUDGET, r"thinking.type\W+(input )?(should|must) be (one of:? )?adaptive"),
    (Feature.ADAPTIVE_THINKING, r"thinking.type\W+(input )?(should|must) be"),
    (Feature.ADAPTIVE_THINKING, r"adaptive thinking is not|(tag|variant|value:|type.) ?adaptive"),
    (Feature.ADAPTIVE_THINKING, r"budget_tokens(: field| is) required"),
    (Feature.SYSTEM_MESSAGES, r"role\W{1,2}system(?! must)|\d\]?\.role\b|system (role|message)"),
    (Feature.CACHING, r"cache_control|cache.?point|prompt caching"),
    (Feature.THINKING, r"(^|\W )thinking:|support (extended )?thinking"),
    (Feature.THINKING, r"(?<!when )(?<!if )\bthinking (is|was) (not (supported|enabled)|un)"),
    (Feature.THINKING, r"(parameter|field|argument|key|name)\w*\W+(supplied\W+)?thinking\b"),
    (Feature.EFFORT, r"output_config|\beffort\b"),
    (Feature.CITATIONS, r"document\.citations|support citations"),
    (Feature.DYNAMIC_FILTERING, r"programmatic tool calling|allowed_callers"),
    (Feature.WEB_SEARCH, r"web_search_\d|web search"),
    (Feature.WEB_FETCH, r"web_fetch_\d|web fetch"),
    (Feature.CODE_EXECUTION, r"code_execution_\d|code execution (tool )?is"),
]
# An error that names a block in the history is about that block, unless we added one of these.
IN_BLOCKS = (Feature.CACHING, Feature.CITATIONS, Feature.INLINE_TOOLS)
MAX_TOKENS = (
    r"max(?:imum |_completion_|_output_|_)tokens(?:: \d+ >|.{0,60}(?:at most|less (?:than )?or "
    r"equal to|limit of|<=|\[\d+,|between \d+ and|maximum output tokens))\W{1,2}([1-9]\d{1,8})"
)


def named_lack(words: str, *, names_block: bool) -> str:
    if level := re.search(r"not support effort level (\w{1,20})", words, re.ASCII):
        return f"effort:{level[1]}"
    if limit := re.search(MAX_TOKENS, words):
        return f"max_tokens:{limit[1]}"
    lacks = (lack for lack, pattern in NAMES if re.search(pattern, words))
    return next((lack for lack in lacks if lack in IN_BLOCKS or not names_block), "")

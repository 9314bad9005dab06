"""A client's `search_result` blocks: the API's rules for them, and a reply that cites one."""

from collections.abc import Container, Iterator

from .wire import ApiError, Json, new_id, text_block

SEARCH_TOOL = "search_files"
ASKS_FOR_SEARCH = "[This project has "


def check_search_results(body: Json) -> None:
    for blocks in _result_contents(body["messages"]):
        if len({block["type"] == "search_result" for block in blocks}) > 1:
            raise ApiError("A tool result with `search_result` blocks may hold nothing else.")
    found = _search_results(body["messages"])
    if any(not block["content"] for block in found):
        raise ApiError("A `search_result` block must hold at least one text block.")
    if len(set(map(_is_citable, found))) > 1:
        raise ApiError(
            "Citations must be either enabled or disabled on all `search_result` blocks."
        )


def search_call(body: Json, offered: Container[str], prompt: str) -> Json | None:
    """Search for the prompt's words, if the conversation says that its project is large."""
    texts = (block.get("text", "") for block in _user_blocks(body["messages"]))
    if SEARCH_TOOL not in offered or not any(text.startswith(ASKS_FOR_SEARCH) for text in texts):
        return None
    query = {"query": prompt[:200]}
    return {"type": "tool_use", "id": new_id("toolu"), "name": SEARCH_TOOL, "input": query}


def cite_first(body: Json) -> list[Json]:
    """Quote the first search result of the last message, if it has one."""
    found, latest = _search_results(body["messages"]), _search_results(body["messages"][-1:])
    if not (latest and _is_citable(first := latest[0])):
        return []
    quote = first["content"][0]["text"]
    citation = {
        "type": "search_result_location",
        "cited_text": quote,
        "source": first["source"],
        "title": first["title"],
        "search_result_index": len(found) - len(latest),
        "start_block_index": 0,
        "end_block_index": 1,
    }
    return [
        text_block("The best passage begins: "),
        text_block(f"“{' '.join(quote[:160].split())}”") | {"citations": [citation]},
        text_block("\n\nThis reply is simulated: it cites that passage and reads no further."),
    ]


def _user_blocks(messages: list[Json]) -> Iterator[Json]:
    for message in messages:
        if message["role"] == "user" and isinstance(message["content"], list):
            yield from message["content"]


def _result_contents(messages: list[Json]) -> list[list[Json]]:
    results = (block for block in _user_blocks(messages) if block["type"] == "tool_result")
    return [result["content"] for result in results if isinstance(result.get("content"), list)]


def _search_results(messages: list[Json]) -> list[Json]:
    blocks = (block for content in _result_contents(messages) for block in content)
    return [block for block in blocks if block["type"] == "search_result"]


def _is_citable(block: Json) -> bool:
    return bool((block.get("citations") or {}).get("enabled"))

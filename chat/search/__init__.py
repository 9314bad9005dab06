"""Full-text search of a person's titles and messages."""

from chat.search.index import index_messages, index_title, index_titles, rebuild
from chat.search.results import LONGEST_QUERY, Results, find
from chat.search.traces import remove_traces

__all__ = [
    "LONGEST_QUERY",
    "Results",
    "find",
    "index_messages",
    "index_title",
    "index_titles",
    "rebuild",
    "remove_traces",
]

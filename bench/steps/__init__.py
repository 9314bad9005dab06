"""The steps, in the order in which they run. Each yields `Figure`s.

compare     step(bench, product), once for each product
endpoint    step(bench, gateway), once for each gateway
growth      step(bench, site, scale), on a new site at the usual size and at ten times it
endurance   step(bench)
worst       step(bench)
"""

from bench.steps import (
    artifacts,
    browsing,
    content,
    footprint,
    gateways,
    history,
    library,
    neighbours,
    projects,
    recall,
    records,
    services,
    streaming,
    tools,
    worst_cases,
)
from bench.steps.services import Skipped

__all__ = ["GROUPS", "Skipped"]

GROUPS = {
    "compare": {
        "size": footprint.installed_size,
        "start": footprint.start,
        "first-token": streaming.first_token,
        "relay": streaming.relay,
        "few-streams": streaming.few_streams,
        "cpu": streaming.cpu,
        "page": browsing.first_page,
        "reply-on-page": browsing.reply_on_page,
        "render": browsing.render,
        "long-chat": browsing.long_chat,
        "search": library.search,
        "streams": streaming.streams,
        "at-limit": streaming.at_peers_limit,
    },
    "endpoint": {"endpoint-wait": gateways.added_wait, "endpoint-cpu": gateways.cpu},
    "growth": {
        "history": history.long_history,
        "recovery": history.recovery,
        "branches": history.branches,
        "sidebar": library.sidebar,
        "big-search": library.big_search,
        "attachments": library.attachments,
        "code": content.code,
        "table": content.table,
        "cjk": content.cjk,
        "maths": content.maths,
        "artifact": artifacts.streaming,
        "artifact-versions": artifacts.versions,
        "web-search": content.web_search,
        "transfer": records.transfer,
        "repair": records.repair,
        "dashboard": records.dashboard,
        "backup": records.backup,
        "project-indexing": projects.indexing,
        "huge-reply": neighbours.huge_reply,
        "huge-upload": neighbours.huge_upload,
        "stalled-reader": neighbours.stalled_reader,
    },
    "endurance": {
        "memory": footprint.memory_over_time,
        "floor": streaming.floor,
        "recall": recall.recall,
        "big-search-postgresql": library.big_search_on_postgresql,
        "project-question": projects.question,
        "tool-rounds": tools.rounds,
        "tool-cache": tools.cache,
        "services": services.streams,
    },
    "worst": worst_cases.STEPS,
}

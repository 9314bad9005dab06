"""How often a search of past chats gives Claude the message that answers a question.

The questions are LoCoMo's (Maharana and others, 2024; github.com/snap-research/locomo), which is
not part of the project. `THREADMEND_BENCH_LOCOMO` names the folder that holds `locomo10.json`.
"""

import os
from pathlib import Path
from statistics import mean

from bench.report import Figure
from bench.steps.services import Skipped

ROOM = 8000


def recall(bench):
    path = Path(os.environ.get("THREADMEND_BENCH_LOCOMO", ""), "locomo10.json").resolve()
    if not path.exists():
        raise Skipped("THREADMEND_BENCH_LOCOMO does not name a folder with locomo10.json.")
    with bench.running() as site:
        results = site.seed("recall", str(path), ROOM)
    job = f"{len(results):,} questions about past chats"
    yield Figure(f"{job}: an answer is found", 100 * mean(map(any, results)), "%", least=85)
    yield Figure(f"{job}: all its parts are found", 100 * mean(map(all, results)), "%")

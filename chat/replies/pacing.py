"""How a busy process shares its one interpreter. A quiet one does everything at once."""

import asyncio
import contextlib
import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

# In running replies.
LIGHT_LOAD = 3
BUSY_LOAD = 16
HEAVY_LOAD = 100
SHORTEST_INTERVAL = 0.008
INTERVAL_PER_REPLY = 0.011
# Words should arrive within a tenth of a second. Under heavy load the loop's lag takes more of it.
LONGEST_INTERVAL = 0.09
HEAVY_INTERVAL = 0.08
REPLIES_PER_BEAT = 50
TIMER_PRECISION = 0.002


class SlowWork(NamedTuple):
    spacing: float
    longest_wait: float  # Without it, a load that lasts would put the work off for ever.


ENDING = SlowWork(spacing=0.025, longest_wait=4)
TITLE = SlowWork(spacing=0.1, longest_wait=30)


class Pacing:
    def __init__(self, load: Callable[[], int]) -> None:
        self._load = load
        self._turns: defaultdict[SlowWork, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def is_batching(self) -> bool:
        return self._load() > LIGHT_LOAD

    @property
    def is_busy(self) -> bool:
        return self._load() > BUSY_LOAD

    def next_frame(self, now: float) -> float:
        """Replies share a few beats: work done together costs far less than work spread out."""
        if not self.is_batching:
            return now + SHORTEST_INTERVAL
        load = self._load()
        longest = HEAVY_INTERVAL if load > HEAVY_LOAD else LONGEST_INTERVAL
        interval = min(load * INTERVAL_PER_REPLY, longest)
        beat = interval / math.ceil(load / REPLIES_PER_BEAT)
        return (now + interval + TIMER_PRECISION) // beat * beat

    async def make_way(self, work: SlowWork) -> None:
        """Before work that stalls the loop, which needs time in between to catch up."""
        if self._load() > HEAVY_LOAD:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(work.longest_wait), self._turns[work]:
                    await asyncio.sleep(work.spacing * (self._load() > HEAVY_LOAD))

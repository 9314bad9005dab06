"""How a busy process shares its one interpreter. A quiet one does everything at once."""

import asyncio
import math
from collections.abc import Callable

LIGHT_LOAD = 16  # Running replies. Up to here, frames follow the deltas.
HEAVY_LOAD = 100
SHORTEST_INTERVAL = 0.008
BUSY_INTERVAL = 0.09
HEAVY_INTERVAL = 0.08  # Leaves room, within a tenth of a second, for the delay of the work itself.
REPLIES_PER_BEAT = 50
TIMER_PRECISION = 0.002
REST = 0.04


class Pacing:
    def __init__(self, load: Callable[[], int]) -> None:
        self._load = load
        self._turn = asyncio.Lock()

    @property
    def is_busy(self) -> bool:
        return self._load() > LIGHT_LOAD

    def next_frame(self, now: float) -> float:
        """Replies share a few beats: work done together costs far less than work spread out."""
        if not self.is_busy:
            return now + SHORTEST_INTERVAL
        interval = HEAVY_INTERVAL if self._load() > HEAVY_LOAD else BUSY_INTERVAL
        beat = interval / math.ceil(self._load() / REPLIES_PER_BEAT)
        return (now + interval + TIMER_PRECISION) // beat * beat

    async def make_way(self) -> None:
        """Before slow work that can wait. It stalls the loop, which needs time to catch up."""
        if self._load() > HEAVY_LOAD:
            async with self._turn:
                await asyncio.sleep(REST * (self._load() > HEAVY_LOAD))

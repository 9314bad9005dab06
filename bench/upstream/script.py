"""A prompt says what reply it wants, and the reply says when its parts were sent."""

import re
from dataclasses import astuple, dataclass

from bench import texts

MODEL = "claude-opus-5-6"
STAMP = re.compile(r"T(\d{7,})T")  # Microseconds on the machine's monotonic clock.
STAMP_PLACE = "@STAMP@"
# It shares no factor with a section's length, so stamps fall in every kind of block.
STAMP_EVERY = 11
SEALED = "SEALEDPAYLOAD"  # Starts every encrypted field.
DAMAGED_SIGNATURE = "ZGFtYWdlZCBzaWduYXR1cmU="  # A request that holds it is refused.
OPENING = "Benchmark reply:"
ARTIFACT = "artifact_"  # Starts the kind of a reply that writes one, a line in each delta.


@dataclass(frozen=True)
class Script:
    deltas: int = 1000
    rate: int = 50  # Deltas a second; 0 sends them as fast as they are read.
    searches: int = 0
    stamps: bool = True
    kind: str = "markdown"

    @property
    def prompt(self):
        return " ".join([OPENING, *(str(int(value)) for value in astuple(self)[:-1]), self.kind])

    @classmethod
    def last_in(cls, request):
        """Found without parsing the request, which would add to the wait for a long one."""
        start = request.rindex(OPENING.encode()) + len(OPENING)
        *numbers, kind = re.findall(rb"\w+", request[start : start + 100])[:5]
        return cls(*map(int, numbers), kind.decode())

    @property
    def seconds(self):
        return self.deltas / self.rate if self.rate else 0

    def text(self):
        """The deltas. A stamp takes a word's place, within one delta and never on a fence."""
        deltas = list(texts.deltas(self.kind, self.deltas))
        for n in range(0, len(deltas) if self.stamps else 0, STAMP_EVERY):
            if "```" not in deltas[n]:
                deltas[n] = re.sub("[A-Za-z]+", STAMP_PLACE, deltas[n], count=1)
        deltas[-1] += texts.ending("".join(deltas))
        return deltas

    def stamp_count(self):
        return sum(STAMP_PLACE in delta for delta in self.text())

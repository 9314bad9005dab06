"""What the steps of one run share."""

import itertools
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.processes import Listener
from bench.products.threadmend import Threadmend

QUICK_DIVISOR = 20
_numbers = itertools.count(1)


@dataclass(frozen=True)
class Bench:
    folder: Path
    upstream: Listener
    is_quick: bool

    @classmethod
    @contextmanager
    def open(cls, folder, is_quick):
        command = [sys.executable, "-m", "bench.upstream"]
        with closing(Listener(command, folder / "upstream.log")) as upstream:
            upstream.start()
            yield cls(folder, upstream, is_quick)

    def size(self, usual):
        """Even, so that a conversation ends with a reply."""
        return max(usual // QUICK_DIVISOR // 2 * 2, 2) if self.is_quick else usual

    def repeats(self, usual):
        return 1 if self.is_quick else usual

    def scratch(self):
        folder = self.folder / str(next(_numbers))
        folder.mkdir()
        return folder

    @contextmanager
    def running(self, driver=Threadmend, **options):
        """A product on new data."""
        with closing(driver(self.scratch(), self.upstream.url, **options)) as product:
            product.start()
            product.warm_up()
            yield product


def say(line):
    """Progress, kept apart from the tables."""
    print(line, file=sys.stderr, flush=True)

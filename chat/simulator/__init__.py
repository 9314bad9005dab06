"""A strict stand-in for the Messages API on loopback. See docs/simulator.md."""

from .sample import Sample, sample_conversation
from .scripting import Fault, Record, Script
from .signing import KEY, SECRET
from .simulator import Simulator

__all__ = [
    "KEY",
    "SECRET",
    "Fault",
    "Record",
    "Sample",
    "Script",
    "Simulator",
    "sample_conversation",
]

"""What both formats come down to: the turns of the next request, and where each is in the file."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import groupby

from chat.claude.blocks import Block
from chat.json_fields import content_blocks


@dataclass(eq=False)
class Piece:
    """A message of a request, or a line of a session."""

    where: str
    role: str
    blocks: list[Block]
    is_changed: bool = False

    @classmethod
    def of(cls, where: str, role: str, content: object) -> "Piece":
        return cls(where, role, content_blocks(content))

    def hold(self, blocks: list[Block]) -> None:
        if list(map(id, blocks)) != list(map(id, self.blocks)):
            self.blocks, self.is_changed = blocks, True

    def edit(self, change: Callable[[Block], Block | None]) -> int:
        """Returns how many blocks were changed or, by None, removed."""
        changed = [change(block) for block in self.blocks]
        count = sum(new is not old for new, old in zip(changed, self.blocks, strict=True))
        if count:
            self.hold([block for block in changed if block is not None])
        return count


@dataclass(eq=False)
class Turn:
    """Neighbouring pieces of one role, which the API reads as one message."""

    role: str
    pieces: list[Piece]

    @property
    def blocks(self) -> list[Block]:
        return [block for piece in self.pieces for block in piece.blocks]

    @property
    def where(self) -> str:
        return self.pieces[0].where

    def place_of(self, block: Block) -> str:
        holders = (p.where for p in self.pieces if any(held is block for held in p.blocks))
        return next(holders, self.where)

    def hold(self, blocks: list[Block]) -> None:
        """Each block stays in its piece where the order allows; a new one joins its neighbour."""
        homes = {id(b): index for index, piece in enumerate(self.pieces) for b in piece.blocks}
        shares: list[list[Block]] = [[] for _ in self.pieces]
        index = 0
        for block in blocks:
            index = max(index, homes.get(id(block), 0))
            shares[index].append(block)
        for piece, share in zip(self.pieces, shares, strict=True):
            piece.hold(share)


def turns_of(pieces: Iterable[Piece]) -> list[Turn]:
    return [Turn(role, list(run)) for role, run in groupby(pieces, lambda piece: piece.role)]


@dataclass
class Finding:
    where: str
    what: str
    is_fault: bool = True  # Otherwise it is a precaution, or follows from another repair.


@dataclass
class Transcript(ABC):
    description: str = ""
    turns: list[Turn] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)  # Also those that are no longer sent.
    findings: list[Finding] = field(default_factory=list)
    recorded_error: Finding | None = None  # The error that the file itself ends with.

    def note(self, where: str, what: str, *, is_fault: bool = True) -> None:
        self.findings.append(Finding(where, what, is_fault))

    @abstractmethod
    def answer(self, reply: Turn, prompt: Turn | None, results: list[Block]) -> Piece:
        """Put tool results or a prompt right after `reply`, and return their piece."""

    @abstractmethod
    def counts_plainly(self, index: int, block: int | None) -> bool:
        """Whether an error's numbers can mean only one turn."""

    @abstractmethod
    def allow_no_thinking(self, *, is_refused: bool) -> None:
        """The last turn is an open tool loop without its thinking, which some models refuse."""

    def forget_container(self) -> None:  # noqa: B027 (only a request names one)
        pass

    @abstractmethod
    def write(self) -> list[str]:
        """The repaired text, as pieces that line feeds go between."""

"""What a look at the project says about a fact."""

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Clue:
    """`now` replaces `subject` in the fact. A certain clue without one says that the whole fact is dead."""

    subject: str
    reason: str
    is_certain: bool = False
    now: str = ""


@dataclass
class Examination:
    stale: list[Clue] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    fingerprint: str = ""


class Doubt(NamedTuple):
    reason: str


class Sighting(NamedTuple):
    """Where the project has what a fact mentions. Without a `word`, the top of the file shows it.

    `is_instead` marks what is there in place of the thing mentioned.
    """

    path: str
    word: str = ""
    is_instead: bool = False


Finding = Clue | Doubt | Sighting

"""What a look at the project says about a fact."""

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Clue:
    """Something in the project that speaks against a fact. It never proves the fact wrong.

    The fact may be about a release, a customer or a server that the project's change has not reached. So a clue is
    at most enough for a proposal: to put `now` in the place of `subject`, or with no `now`, to archive the fact.
    """

    subject: str
    reason: str
    is_proposable: bool = False
    now: str = ""


@dataclass
class Examination:
    stale: list[Clue] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    fingerprint: str = ""


class Doubt(NamedTuple):
    reason: str


class CodeMatch(NamedTuple):
    """Where the project has what a fact mentions. Without a `word`, the top of the file shows it.

    `is_instead` marks what is there in place of the thing mentioned.
    """

    path: str
    word: str = ""
    is_instead: bool = False


Finding = Clue | Doubt | CodeMatch

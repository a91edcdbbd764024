"""The results of checking a fact against a project: a clue that it is out of date, a doubt, or matching code."""

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True)
class Clue:
    """Evidence that a fact is out of date.

    It is never proof: the fact may be about a release, a customer or a server that the change has not reached. So a
    clue leads at most to a proposal, which replaces `subject` with `now`, or archives the fact if `now` is empty.

    The repr of a clue goes into stored fingerprints, so renaming the class or a field has facts judged again.
    """

    subject: str  # The outdated name, as the fact writes it.
    reason: str
    is_proposable: bool = False  # Whether the evidence is strong enough for a proposal without asking the model.
    now: str = ""


class Doubt(NamedTuple):
    """Weaker evidence than a clue. It is only shown to the model."""

    reason: str


class CodeMatch(NamedTuple):
    """A file in the project that has what a fact mentions."""

    path: str
    word: str = ""  # What to look for in the file. If it is empty, the excerpt is the top of the file.
    is_substitute: bool = False  # Whether the file has only something similar to what the fact mentions.


CheckResult = Clue | Doubt | CodeMatch


@dataclass
class Examination:
    """All the evidence about one fact. The fingerprint changes whenever the evidence or the matching code does."""

    stale: list[Clue] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    fingerprint: str = ""

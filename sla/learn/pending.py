"""Marks the held saves that wait for a review rather than for the user.

A mark is a file beside the queue. Its name gives the conversation and the proposal, and it holds the time of the turn
that the reviewer has to see.
"""

import os
from dataclasses import dataclass

from sla.core import transaction
from sla.core.transaction import Write
from sla.runtime import files, turns
from sla.runtime.paths import Profile

# If no review has come by then, the user is told of the proposal.
NOTICE_AFTER_SECONDS = 86_400


@dataclass(frozen=True)
class Mark:
    """Ties a held save's proposal to the turn whose review may release it."""

    prefix: str  # The common start of the file names of the conversation's turns.
    proposal: str
    turn_time: str

    def path(self, profile: Profile) -> str:
        return profile.path("queue", f"{self.prefix}{self.proposal}.{turns.HELD}")

    def stored(self, profile: Profile) -> Write:
        return transaction.put(self.path(profile), self.turn_time)

    def removed(self, profile: Profile) -> Write:
        return transaction.put(self.path(profile), None)

    def is_for(self, turn_time: float) -> bool:
        return self.turn_time == _format_time(turn_time)


def mark(project: str, agent: str, conversation: str, proposal: str, turn_time: float) -> Mark:
    return Mark(turns.prefix(project, agent, conversation or "-"), proposal, _format_time(turn_time))


def _format_time(turn_time: float) -> str:
    return f"{turn_time:.3f}"


def marks(profile: Profile, prefix: str = "") -> list[Mark]:
    found = []
    for path in turns.held_marks(profile, prefix):
        conversation, _, proposal = os.path.basename(path).removesuffix(f".{turns.HELD}").rpartition(".")
        found.append(Mark(f"{conversation}.", proposal, files.read_text(path)))
    return found

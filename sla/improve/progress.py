"""Records by fingerprint what has been read. Marks are only added, so an older run cannot undo a newer one's."""

import sys
from dataclasses import dataclass

from sla.core import transaction
from sla.core.state_file import OnDamage, StateFile
from sla.runtime.paths import Profile

# The fingerprints of each conversation's read messages, separated by spaces. That of a partly read message is followed
# by `+` and the number of characters read.
Marks = dict[str, str]


@dataclass
class Progress:
    """The content of `progress.json`."""

    # The time from which each project's first run read its conversations.
    floors: dict[str, float]
    read: Marks
    # Separate marks for each unfinished request to look again, such as one with `--since`.
    again: dict[str, Marks]
    # For each part of a setup file, the number of the run that last read it, and its fingerprint then.
    setup: dict[str, tuple[int, str]]
    # The conversations whose last call failed.
    failed: list[str]
    # For each change on trial, the later conversations that have been read.
    trials: dict[str, list[str]]

    ignore_unknown_keys = True

    @classmethod
    def load(cls, profile: Profile) -> "Progress":
        return _FILE.read(path(profile)) or cls(floors={}, read={}, again={}, setup={}, failed=[], trials={})

    def add_part(self, part: str, mark: str, run: int) -> None:
        self.setup[part] = max(self.setup.get(part, (0, "")), (run, mark))

    def has_part(self, part: str, mark: str) -> bool:
        return self.setup.get(part, (0, ""))[1] == mark

    def stored(self, profile: Profile) -> transaction.Write:
        return transaction.put(path(profile), _FILE.encode(self))


_FILE = StateFile(
    Progress, OnDamage.REFUSE, fix="Delete it, and the next run starts as the first did.", version=1, indent=1
)


def path(profile: Profile) -> str:
    return profile.path("improve", "progress.json")


def add(marks: Marks, conversation: str, more: list[str]) -> None:
    marks[conversation] = " ".join(dict.fromkeys([*marks.get(conversation, "").split(), *more]))


def characters_read(marks: Marks, conversation: str) -> dict[str, int]:
    """Returns how many characters of each message have been read."""
    found: dict[str, int] = {}
    for entry in marks.get(conversation, "").split():
        mark, _, count = entry.partition("+")
        found[mark] = max(found.get(mark, 0), int(count) if count.isdecimal() else sys.maxsize)
    return found

"""What has been read, known by fingerprint. Marks are only ever added, so an older run cannot take back a newer's."""

from dataclasses import dataclass

from sla.core import transaction
from sla.core.state_file import OnDamage, StateFile
from sla.runtime.paths import Profile

# By conversation: its messages' fingerprints, with spaces between. One read in part has `+` and a count of characters.
Marks = dict[str, str]


@dataclass
class Progress:
    """`floors` is where each project's first run began, and `setup` has a run's number and a fingerprint by file part.

    `again` has the marks of a request that looks again and has more to read. `failed` are the conversations whose last
    call failed, and `trials` has for each applied proposal the later conversations that were read.
    """

    floors: dict[str, float]
    read: Marks
    again: dict[str, Marks]
    setup: dict[str, tuple[int, str]]
    failed: list[str]
    trials: dict[str, list[str]]

    ignore_unknown_keys = True

    @classmethod
    def load(cls, profile: Profile) -> "Progress":
        return _FILE.read(path(profile)) or cls(floors={}, read={}, again={}, setup={}, failed=[], trials={})

    def note_part(self, part: str, mark: str, run: int) -> None:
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


def extents(marks: Marks, conversation: str) -> dict[str, int]:
    """How many characters of each message have been read."""
    found: dict[str, int] = {}
    for mark, _, count in (each.partition("+") for each in marks.get(conversation, "").split()):
        found[mark] = max(found.get(mark, 0), int(count) if count.isdecimal() else 2**31)
    return found

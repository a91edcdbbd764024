"""What has been read, known by fingerprint. Marks are only ever added, so an older run cannot take back a newer's."""

from dataclasses import asdict, dataclass, field

from sla.core import files, paths, transaction
from sla.core.errors import SlaError

VERSION = 1
# By conversation: its messages' fingerprints, with spaces between. One read in part has `+` and a count of characters.
Marks = dict[str, str]


@dataclass
class Progress:
    """`floors` is where each project's first run began, and `setup` has a run's number and a fingerprint by file part.

    `again` has the marks of a request that looks again and has more to read. `failed` are the conversations whose last
    call failed, and `trials` has for each applied proposal the later conversations that were read.
    """

    floors: dict[str, float] = field(default_factory=dict)
    read: Marks = field(default_factory=dict)
    again: dict[str, Marks] = field(default_factory=dict)
    setup: dict[str, tuple[int, str]] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)
    trials: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def load(cls) -> "Progress":
        if files.read(path()) is None:
            return cls()
        try:
            stored = files.read_json(path())
            return cls(
                {id: float(floor) for id, floor in stored["floors"].items()},
                _checked(stored["read"]),
                {key: _checked(marks) for key, marks in stored["again"].items()},
                {part: (int(number), str(mark)) for part, (number, mark) in stored["setup"].items()},
                list(map(str, stored["failed"])),
                {id: list(map(str, later)) for id, later in stored["trials"].items()},
            )
        except (TypeError, KeyError, ValueError, AttributeError):
            raise SlaError(f"{path()} is damaged. Delete it, and the next run starts as the first did.") from None

    def note_part(self, part: str, mark: str, run: int) -> None:
        self.setup[part] = max(self.setup.get(part, (0, "")), (run, mark))

    def has_part(self, part: str, mark: str) -> bool:
        return self.setup.get(part, (0, ""))[1] == mark

    def stored(self) -> transaction.Write:
        return transaction.put_json(path(), {"v": VERSION, **asdict(self)})


def path() -> str:
    return paths.profile("improve", "progress.json")


def _checked(marks: Marks) -> Marks:
    return {key: " ".join(text.split()) for key, text in marks.items()}


def add(marks: Marks, conversation: str, more: list[str]) -> None:
    marks[conversation] = " ".join(dict.fromkeys([*marks.get(conversation, "").split(), *more]))


def extents(marks: Marks, conversation: str) -> dict[str, int]:
    """How many characters of each message have been read."""
    found: dict[str, int] = {}
    for mark, _, count in (each.partition("+") for each in marks.get(conversation, "").split()):
        found[mark] = max(found.get(mark, 0), int(count) if count.isdecimal() else 2**31)
    return found

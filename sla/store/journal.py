"""The record of every change, with the bytes needed to undo it. It is local, so it may hold the user's words."""

import json
import os
import time as clock
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sla.core import files, paths, shapes, transaction
from sla.core.transaction import Write
from sla.store import typed_secrets

VERSION = 1


def last_number() -> int:
    """Every later entry gets a higher number than this, whatever the clock says. It is never 0."""
    for name in reversed(files.names(paths.profile("journal"), ".json")):
        number = name.partition("-")[0]
        if number.isdecimal():
            return int(number)
    return 1


def _next_number() -> int:
    """The time in nanoseconds, unless the clock has gone back. Call it with the lock held."""
    return max(clock.time_ns(), last_number() + 1)


_SHAPE = {
    **dict.fromkeys(("id", "time", "summary", "project", "undoes"), str),
    "source": {str: str},
    "writes": [{"fact": str, "path": str, "mode": int}],
    "events": [{"id": str, "kind": str, "fact": str}],
}


@dataclass
class Entry:
    """Each write comes with the id of the fact that it is about, if any.

    `times` are those that the facts' files had, by id. Their ranks depend on them.
    `file` starts the name of the entry's file, and alone decides the order of entries.
    `seconds` is what the clock said, finely enough to tell which turn the change came after.
    """

    id: str
    time: str
    summary: str
    project: str
    everywhere: bool
    source: dict[str, str]
    writes: list[tuple[str, Write]]
    events: list[dict[str, Any]]
    undoes: str
    times: dict[str, int] = field(default_factory=dict)
    file: str = field(default_factory=lambda: f"{_next_number():020}")
    seconds: float = field(default_factory=clock.time)

    @property
    def path(self) -> str:
        return paths.profile("journal", f"{self.file}-{self.id}.json")

    def stored(self) -> Write:
        kept = typed_secrets.cut([write for _, write in self.writes])
        # Relative paths let the home move.
        writes = [
            {**write.to_json(), "fact": fact, "path": write.path.removeprefix(paths.home() + os.sep)}
            for (fact, _), write in zip(self.writes, kept, strict=True)
        ]
        fields = {key: value for key, value in vars(self).items() if key != "file"}
        return transaction.put_json(self.path, {"v": VERSION, **fields, "writes": writes})


def _load(name: str) -> Entry | None:
    try:
        stored = json.loads(files.read_text(paths.profile("journal", name)))
        if not shapes.fits(stored, _SHAPE):
            return None
        stored.pop("v")
        rows = stored.pop("writes")
        filled = typed_secrets.fill([Write.from_json({**row, "path": paths.home(row["path"])}) for row in rows])
        writes = [(row["fact"], write) for row, write in zip(rows, filled, strict=True)]
        number = int(name.partition("-")[0])
        # An entry that does not store its time has it as its number.
        seconds = float(stored.pop("seconds", number / 1e9))
        return Entry(**stored, writes=writes, file=f"{number:020}", seconds=seconds)
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def entries(*ids: str) -> Iterator[Entry]:
    """Newest first: all of them, or those with these ids."""
    for name in reversed(files.names(paths.profile("journal"), ".json")):
        if (not ids or name[:-5].partition("-")[2] in ids) and (entry := _load(name)):
            yield entry

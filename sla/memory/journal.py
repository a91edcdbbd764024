"""The record of every change, with the bytes needed to undo it. It is local, so it may hold the user's words."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sla.core import files, paths, transaction
from sla.core.transaction import Write

VERSION = 1


@dataclass
class Entry:
    """Each write comes with the id of the fact that it is about, if any.

    `times` are those that the facts' files had, by id. Their ranks depend on them.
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
    file: str = field(default_factory=lambda: f"{time.time_ns():020}")

    @property
    def path(self) -> str:
        return paths.profile("journal", f"{self.file}-{self.id}.json")

    @property
    def seconds(self) -> float:
        """Its time, finely enough to tell which turn it came after."""
        return int(self.file) / 1e9

    def stored(self) -> Write:
        # Relative paths let the home move.
        writes = [
            {**write.to_json(), "fact": fact, "path": write.path.removeprefix(paths.home() + os.sep)}
            for fact, write in self.writes
        ]
        fields = {key: value for key, value in vars(self).items() if key != "file"}
        return transaction.put_json(self.path, {"v": VERSION, **fields, "writes": writes})


def _load(name: str) -> Entry | None:
    try:
        stored = json.loads(files.read_text(paths.profile("journal", name)))
        stored.pop("v")
        writes = [(w["fact"], Write.from_json({**w, "path": paths.home(w["path"])})) for w in stored.pop("writes")]
        return Entry(**stored, writes=writes, file=f"{int(name.partition('-')[0]):020}")
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def entries(*ids: str) -> Iterator[Entry]:
    """Newest first: all of them, or those with these ids."""
    for name in reversed(files.names(paths.profile("journal"), ".json")):
        if (not ids or name[:-5].partition("-")[2] in ids) and (entry := _load(name)):
            yield entry

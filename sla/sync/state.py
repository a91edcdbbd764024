"""What this machine knows of its earlier syncs. It holds digests and no text, and losing it loses no memory."""

import json
from dataclasses import dataclass, field
from typing import Any

from sla.core import files, transaction
from sla.sync import settings
from sla.sync.records import Clock


@dataclass(frozen=True)
class Base:
    """The version of a thing that this machine and the remote last agreed on.

    `digest` is of its files here, and empty if it has none. `place` is a digest of their path, and `shelf` the folder
    that holds its kind. `commit` has its text. `undone` is its digest since the user undid a sync that changed it.
    """

    clock: Clock
    digest: str = ""
    path_digest: str = ""
    folder: str = ""
    commit: str = ""
    purged: bool = False
    undone: str | None = None


# By the local project's id, which is empty for `everywhere`, and then by the thing's key.
Bases = dict[str, dict[str, Base]]


@dataclass
class State:
    """`sending` is written before a push, so that after a kill this machine knows its own changes when it sees them.

    `looked` is the journal's last number at the last complete sync. `serials` has the newest seal that was seen
    under each salt. `changes` are the journal's entries for syncs, which a purge may have stripped of their source.
    `purges` are the ids of this machine's purge events that a complete sync has passed on.
    `names` has, by project, the name under which its memory was last sent.
    """

    bases: Bases = field(default_factory=dict)
    sending: Bases = field(default_factory=dict)
    looked: int = 0
    serials: dict[str, int] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    purges: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)

    def _encoded(self) -> bytes:
        return json.dumps(vars(self), default=lambda base: list(vars(base).values()), separators=(",", ":")).encode()

    def stored(self) -> transaction.Write:
        return transaction.put(settings.path("state.json"), self._encoded())

    def save(self) -> None:
        files.replace(settings.path("state.json"), self._encoded(), durable=True, tag="state")


def _bases(stored: Any) -> Bases:
    return {
        owner: {
            key: Base({name: int(tick) for name, tick in clock.items()}, *rest) for key, (clock, *rest) in each.items()
        }
        for owner, each in stored.items()
    }


def load() -> State:
    stored = files.read_json(settings.path("state.json"))
    try:
        serials = {salt: int(serial) for salt, serial in stored["serials"].items()}
        bases, sending = _bases(stored["bases"]), _bases(stored["sending"])
        purges, names = list(stored.get("purges", [])), dict(stored.get("names", {}))
        return State(bases, sending, int(stored["looked"]), serials, list(stored["changes"]), purges, names)
    except (ValueError, KeyError, TypeError, AttributeError):
        return State()

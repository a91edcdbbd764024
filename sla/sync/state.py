"""What this machine knows of its earlier syncs. It holds digests and no text, and losing it loses no memory."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sla.core import transaction
from sla.core.state_file import OnDamage, StateFile
from sla.runtime import files
from sla.runtime.paths import Profile
from sla.sync import settings
from sla.sync.records import Clock


class Base(NamedTuple):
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

    bases: Bases
    sending: Bases
    looked: int
    serials: dict[str, int]
    changes: list[str]
    purges: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)

    ignore_unknown_keys = True

    def stored(self, profile: Profile) -> transaction.Write:
        return transaction.put(_path(profile), _FILE.encode(self))

    def save(self, profile: Profile) -> None:
        files.replace(_path(profile), _FILE.encode(self), durable=True, tag="state")


_FILE = StateFile(State, OnDamage.RESET)


def _path(profile: Profile) -> str:
    return settings.path(profile, "state.json")


def load(profile: Profile) -> State:
    return _FILE.read(_path(profile)) or State(bases={}, sending={}, looked=0, serials={}, changes=[])

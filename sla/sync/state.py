"""What this machine remembers of its earlier syncs. It holds digests and no text, so losing it loses no memory."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sla.core import transaction
from sla.core.state_file import OnDamage, StateFile
from sla.core.typed_json import stored_as
from sla.runtime import files
from sla.runtime.paths import Profile
from sla.sync import settings
from sla.sync.records import Clock


class Base(NamedTuple):
    """The last version of an item that this machine and the remote had in common: the base of a three-way merge.

    It is stored as an array, so the order of the fields is part of the format.
    """

    clock: Clock
    digest: str = ""  # Of the item's local files. It is empty for a removed item.
    path_digest: str = ""
    folder: str = ""  # The fact folder or skill folder that the item is in.
    commit: str = ""  # A commit of the remote that has this version.
    purged: bool = False
    undone: str | None = None  # If the user undid a sync that changed the item, its digest after the undo.


# By the local project's id, which is empty for `everywhere`, and then by the item's key.
Bases = dict[str, dict[str, Base]]


@dataclass
class SyncState:
    bases: Bases
    # The bases that apply once a push succeeds. They are saved before it, so that a machine that is killed while
    # pushing recognises its own changes on the remote.
    sending: Bases
    # The journal's last number at the time of the last complete sync.
    journal_number: int = field(metadata=stored_as("looked"))
    # The highest serial number that was seen in a seal, by the salt of the key.
    serials: dict[str, int]
    # The ids of the journal entries that syncs have made. A purge may erase the source that such an entry names.
    journal_entries: list[str] = field(metadata=stored_as("changes"))
    # The ids of this machine's purge events that a complete sync has passed on.
    sent_purges: list[str] = field(default_factory=list, metadata=stored_as("purges"))
    # The name under which each project's memory was last sent, by the project's id.
    scope_names: dict[str, str] = field(default_factory=dict, metadata=stored_as("names"))

    ignore_unknown_keys = True

    def stored(self, profile: Profile) -> transaction.Write:
        return transaction.put(_path(profile), _FILE.encode(self))

    def save(self, profile: Profile) -> None:
        files.replace(_path(profile), _FILE.encode(self), durable=True, tag="state")


_FILE = StateFile(SyncState, OnDamage.RESET)


def _path(profile: Profile) -> str:
    return settings.path(profile, "state.json")


def load(profile: Profile) -> SyncState:
    return _FILE.read(_path(profile)) or SyncState(
        bases={}, sending={}, journal_number=0, serials={}, journal_entries=[]
    )

"""What a sync did, and how the last one ended. It holds ids and no text, so a purge has nothing to erase here."""

from dataclasses import dataclass, field, replace
from typing import TypedDict

from sla.core import notices
from sla.core.errors import SlaError
from sla.core.state_file import OnDamage, StateFile
from sla.runtime import ids
from sla.runtime.paths import Profile
from sla.sync import settings
from sla.sync.errors import UnreachableError

KEEPS_PURGED = (
    "The remote refuses a forced push, so its history and the copy of it here still hold what was purged, encrypted. "
    "Allow forced pushes to the branch sla-sync, or set up a new remote. Each sync tries again."
)


class Conflict(TypedDict):
    """`kind` is fact, skill or persona. `ids` are the versions to choose between, and `folder` is their scope's."""

    kind: str
    ids: list[str]
    folder: str


@dataclass
class SyncResult:
    received: int = 0
    sent: int = 0
    events_received: int = 0
    restored: int = 0
    purged: int = 0
    leftovers: list[str] = field(default_factory=list)
    dropped_history: bool = False
    keeps_purged: bool = False
    undone: int = 0
    change: str = ""
    conflicts: list[Conflict] = field(default_factory=list)
    unapproved: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class LastSync:
    last_sync: str = ""
    last_attempt: str = ""
    last_error: str = ""
    offline: bool = False
    undone: int = 0
    conflicts: list[Conflict] = field(default_factory=list)
    keeps_purged: bool = False

    ignore_unknown_keys = True


_FILE = StateFile(LastSync, OnDamage.SKIP_ENTRY)


def _path(profile: Profile) -> str:
    return settings.path(profile, "last.json")


def last(profile: Profile) -> LastSync:
    return _FILE.read(_path(profile)) or LastSync()


def note_success(profile: Profile, outcome: SyncResult) -> None:
    now = ids.timestamp()
    _note(profile, outcome, LastSync(last_sync=now, last_attempt=now, keeps_purged=outcome.keeps_purged))
    if outcome.keeps_purged:
        notices.post(
            profile, "sync-history", "sla: the sync remote's history still holds what you purged. Run `sla sync`."
        )
    else:
        notices.withdraw(profile, "sync-history")
    notices.withdraw(profile, "sync-stopped")


def _note(profile: Profile, outcome: SyncResult, ending: LastSync) -> None:
    before = last(profile).conflicts
    _FILE.write(_path(profile), replace(ending, undone=outcome.undone, conflicts=outcome.conflicts))
    if outcome.conflicts != before:
        notices.withdraw(profile, "sync-conflict")
    if any(each not in before for each in outcome.conflicts):
        notices.post(
            profile, "sync-conflict", "sla: two machines changed the same thing, and both are kept. Run `sla sync`."
        )
    if outcome.unapproved:
        notices.withdraw(profile, "sync-skill")
        notices.post(
            profile, "sync-skill", "sla: a synced skill can run code, and waits for you. Run `sla skill list`."
        )


def note_failure(profile: Profile, error: SlaError | OSError, outcome: SyncResult) -> None:
    """What was received stays when the push fails, and no later sync would tell of it."""
    is_offline = isinstance(error, UnreachableError)
    failure = replace(last(profile), last_attempt=ids.timestamp(), last_error=str(error), offline=is_offline)
    if outcome.change:
        _note(profile, outcome, failure)
    else:
        _FILE.write(_path(profile), failure)
    if not is_offline:
        notices.post(profile, "sync-stopped", "sla: sync has stopped working. Run `sla sync` to see why.")

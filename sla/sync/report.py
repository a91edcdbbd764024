"""The result of a sync, and the saved status of the last one. The status holds no fact text, so purges skip it."""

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
    """What one sync did. `sla sync --json` prints these fields."""

    received: int = 0
    sent: int = 0
    events_received: int = 0
    restored: int = 0
    purged: int = 0
    leftovers: list[str] = field(default_factory=list)  # Places where purged text may remain.
    dropped_history: bool = False
    keeps_purged: bool = False  # Whether the remote's history still holds purged text.
    undone: int = 0  # How many items differ from the remote because the user undid a sync.
    change: str = ""  # The id of the journal entry for what was received.
    conflicts: list[Conflict] = field(default_factory=list)
    unapproved: list[str] = field(default_factory=list)  # Received skills that need approval.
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


def record_success(profile: Profile, result: SyncResult) -> None:
    now = ids.timestamp()
    _save_with_conflicts(profile, result, LastSync(last_sync=now, last_attempt=now, keeps_purged=result.keeps_purged))
    if result.keeps_purged:
        notices.post(
            profile, "sync-history", "sla: the sync remote's history still holds what you purged. Run `sla sync`."
        )
    else:
        notices.withdraw(profile, "sync-history")
    notices.withdraw(profile, "sync-stopped")


def _save_with_conflicts(profile: Profile, result: SyncResult, status: LastSync) -> None:
    before = last(profile).conflicts
    _FILE.write(_path(profile), replace(status, undone=result.undone, conflicts=result.conflicts))
    if result.conflicts != before:
        notices.withdraw(profile, "sync-conflict")
    if any(each not in before for each in result.conflicts):
        notices.post(
            profile, "sync-conflict", "sla: two machines changed the same thing, and both are kept. Run `sla sync`."
        )
    if result.unapproved:
        notices.withdraw(profile, "sync-skill")
        notices.post(
            profile, "sync-skill", "sla: a synced skill can run code, and waits for you. Run `sla skill list`."
        )


def record_failure(profile: Profile, error: SlaError | OSError, result: SyncResult) -> None:
    """Changes that were received before the failure stay applied, so their conflicts are recorded too."""
    is_offline = isinstance(error, UnreachableError)
    failure = replace(last(profile), last_attempt=ids.timestamp(), last_error=str(error), offline=is_offline)
    if result.change:
        _save_with_conflicts(profile, result, failure)
    else:
        _FILE.write(_path(profile), failure)
    if not is_offline:
        notices.post(profile, "sync-stopped", "sla: sync has stopped working. Run `sla sync` to see why.")

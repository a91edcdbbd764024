"""What a sync did, and how the last one ended. It holds ids and no text, so a purge has nothing to erase here."""

from dataclasses import dataclass, field
from typing import Any

from sla.core import files, ids, notices, shapes
from sla.core.errors import SlaError
from sla.sync import settings
from sla.sync.errors import UnreachableError

KEEPS_PURGED = (
    "The remote refuses a forced push, so its history and the copy of it here still hold what was purged, encrypted. "
    "Allow forced pushes to the branch sla-sync, or set up a new remote. Each sync tries again."
)


@dataclass
class SyncResult:
    """Each conflict has a `kind` (fact, skill or persona), the `ids` to choose between, and its scope's `folder`."""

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
    conflicts: list[dict[str, Any]] = field(default_factory=list)
    unapproved: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def last() -> dict[str, Any]:
    found = files.read_object(settings.path("last.json"))
    blank = {"last_sync": "", "last_attempt": "", "last_error": "", "offline": False, "undone": 0, "conflicts": []}
    blank["keeps_purged"] = False
    if not shapes.fits(found.get("conflicts"), [{"kind": str, "ids": [str], "folder": str}]):
        found["conflicts"] = []
    return {key: found[key] if isinstance(found.get(key), type(value)) else value for key, value in blank.items()}


def note_success(outcome: SyncResult) -> None:
    now = ids.timestamp()
    _note(outcome, {"last_sync": now, "last_attempt": now, "keeps_purged": outcome.keeps_purged})
    if outcome.keeps_purged:
        notices.post("sync-history", "sla: the sync remote's history still holds what you purged. Run `sla sync`.")
    else:
        notices.withdraw("sync-history")
    notices.withdraw("sync-stopped")


def _note(outcome: SyncResult, ending: dict[str, Any]) -> None:
    before = last()["conflicts"]
    files.write_json(settings.path("last.json"), ending | {"undone": outcome.undone, "conflicts": outcome.conflicts})
    if outcome.conflicts != before:
        notices.withdraw("sync-conflict")
    if any(each not in before for each in outcome.conflicts):
        notices.post("sync-conflict", "sla: two machines changed the same thing, and both are kept. Run `sla sync`.")
    if outcome.unapproved:
        notices.withdraw("sync-skill")
        notices.post("sync-skill", "sla: a synced skill can run code, and waits for you. Run `sla skill list`.")


def note_failure(error: SlaError | OSError, outcome: SyncResult) -> None:
    """What was received stays when the push fails, and no later sync would tell of it."""
    is_offline = isinstance(error, UnreachableError)
    failure = {"last_attempt": ids.timestamp(), "last_error": str(error), "offline": is_offline}
    if outcome.change:
        _note(outcome, last() | failure)
    else:
        files.write_json(settings.path("last.json"), last() | failure)
    if not is_offline:
        notices.post("sync-stopped", "sla: sync has stopped working. Run `sla sync` to see why.")

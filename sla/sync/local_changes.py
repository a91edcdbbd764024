"""Reads from the journal and the events what sla's commands have removed, undone or purged since the last sync.

The files alone do not show whether an item was removed on purpose or lost by accident.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from sla.core.transaction import Write
from sla.runtime import files
from sla.runtime.paths import Profile
from sla.store import journal, skills
from sla.store.journal import Entry
from sla.store.scopes import Scope
from sla.sync import layout
from sla.sync.event_logs import Event
from sla.sync.state import SyncState

# The author that the journal names for a change made by sync.
SOURCE = "sync"


@dataclass
class LocalChanges:
    removed: set[str] = field(default_factory=set)  # Path digests of the items that a command removed.
    undone: set[str] = field(default_factory=set)  # Path digests of the items that an undo of a sync changed.
    purged: dict[str, set[str]] = field(default_factory=dict)  # For each purged fact, the digests of its wordings.


def unsent_purges(state: SyncState, events: Iterable[Event]) -> list[Event]:
    """The purge events that no sync has passed on. Ids are compared and not times, because a clock can go back."""
    sent = set(state.sent_purges)
    return [event for event in events if event["kind"] == "purged" and event["id"] not in sent]


def since_last_sync(
    profile: Profile, state: SyncState, own_events: Iterable[Event], scopes: list[Scope]
) -> dict[str, LocalChanges]:
    """Returns the changes in each scope, by the scope's owner."""
    purged: dict[str, set[str]] = {}
    for event in unsent_purges(state, own_events):
        purged.setdefault(event["fact"], set()).add(str(event.get("origin")))
    found = {scope.owner: LocalChanges(purged=purged) for scope in scopes}
    if not state.journal_number:
        return found

    # The projects' folders lie inside that of `everywhere`, so the longest root is tried first.
    innermost_first = sorted(scopes, key=lambda scope: len(scope.root), reverse=True)
    # The journal gives the newest entry first, and only the newest write to a file counts.
    seen = set()
    for entry in entries_after(profile, state.journal_number):
        undoes_a_sync = _undoes_a_sync(profile, entry, state.journal_entries)
        for _, write in entry.writes:
            scope = _scope_containing(write.path, innermost_first)
            if scope and write.path not in seen:
                seen.add(write.path)
                _classify(found[scope.owner], scope, write, is_undo=bool(entry.undoes), undoes_a_sync=undoes_a_sync)
    return found


def _scope_containing(path: str, scopes: list[Scope]) -> Scope | None:
    for scope in scopes:
        if path.startswith(scope.root + os.sep):
            return scope
    return None


def _classify(found: LocalChanges, scope: Scope, write: Write, *, is_undo: bool, undoes_a_sync: bool) -> None:
    """Adds the written item to the undone or the removed ones, if it is either."""
    path = write.path.removeprefix(scope.root + os.sep).replace(os.sep, "/")
    item_path = layout.item_path_of(path)
    deletes = write.after is None
    if undoes_a_sync and os.path.isfile(write.path) != deletes:
        if files.read(write.path) == write.after:
            found.undone.add(layout.path_digest(item_path))
        return
    is_main_file = path in (item_path, f"{item_path}/{skills.MAIN}")
    if (deletes and is_main_file) or (is_undo and path == layout.PERSONA_FILE):
        found.removed.add(layout.path_digest(item_path))


def entries_after(profile: Profile, number: int) -> Iterable[Entry]:
    """Selects by file name, so that older entries are not loaded: that of a first sync holds the whole store."""
    newer = []
    for name in files.names(profile.path("journal"), ".json"):
        entry_number, _, id = name.removesuffix(".json").partition("-")
        if entry_number > f"{number:020}":
            newer.append(id)
    return journal.entries(profile, *newer) if newer else ()


def _undoes_a_sync(profile: Profile, entry: Entry, sync_entries: list[str]) -> bool:
    """Follows a chain of undos to its start. An even number of them cancel out."""
    undos = 0
    while entry.undoes:
        earlier = next(journal.entries(profile, entry.undoes), None)
        if not earlier or earlier.file >= entry.file:
            break
        entry = earlier
        undos += 1
    is_sync = entry.id in sync_entries or entry.source.get("by") == SOURCE
    return is_sync and undos % 2 == 1

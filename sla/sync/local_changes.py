"""What was done through sla since the last sync. A file's state alone cannot tell a removal from a loss."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from sla.runtime import files
from sla.runtime.paths import Profile
from sla.store import journal, skills
from sla.store.journal import Entry
from sla.store.scopes import Scope
from sla.sync import layout
from sla.sync.counts import Event
from sla.sync.state import State

SOURCE = "sync"


@dataclass
class LocalChanges:
    """Places of things that a command removed, or put back by undoing a sync.

    `purged` has the id of each purged fact, with the digests of its wordings.
    """

    removed: set[str] = field(default_factory=set)
    undone: set[str] = field(default_factory=set)
    purged: dict[str, set[str]] = field(default_factory=dict)


def unsent_purges(state: State, events: Iterable[Event]) -> list[Event]:
    """Not by their time, since a clock that went back must not bring a purged fact back."""
    sent = set(state.purges)
    return [event for event in events if event["kind"] == "purged" and event["id"] not in sent]


def since(profile: Profile, state: State, events: Iterable[Event], scopes: list[Scope]) -> dict[str, LocalChanges]:
    """By the scope's owner. `events` are this machine's own."""
    looked = state.looked
    purged: dict[str, set[str]] = {}
    for event in unsent_purges(state, events):
        purged.setdefault(event["fact"], set()).add(str(event.get("origin")))
    found, seen = {scope.owner: LocalChanges(purged=purged) for scope in scopes}, set()
    # The projects' folders lie inside that of `everywhere`, so the longest root goes first.
    roots = sorted(((scope.root + os.sep, scope.owner) for scope in scopes), key=lambda each: -len(each[0]))
    for entry in _entries_after(profile, looked) if looked else ():
        undoes_a_sync = _undoes_a_sync(profile, entry, state.changes)
        for _, write in entry.writes:
            root, owner = next((each for each in roots if write.path.startswith(each[0])), ("", ""))
            if root and write.path not in seen:
                seen.add(write.path)
                path = write.path[len(root) :].replace(os.sep, "/")
                holder = layout.holder_of(path)
                path_digest, is_main = layout.path_digest(holder), path in (holder, f"{holder}/{skills.MAIN}")
                if undoes_a_sync and os.path.isfile(write.path) == (write.after is not None):
                    found[owner].undone.update([path_digest] * (files.read(write.path) == write.after))
                elif (write.after is None and is_main) or (entry.undoes and path == layout.PERSONA_FILE):
                    found[owner].removed.add(path_digest)
    return found


def _entries_after(profile: Profile, number: int) -> Iterable[Entry]:
    """Picked by name, since the entry of a first sync holds the whole store."""
    names = (name[:-5].partition("-") for name in files.names(profile.path("journal"), ".json"))
    newer = [id for start, _, id in names if start > f"{number:020}"]
    return journal.entries(profile, *newer) if newer else ()


def _undoes_a_sync(profile: Profile, entry: Entry, syncs: list[str]) -> bool:
    """An undo of that undo does not."""
    depth = 0
    while (
        entry.undoes and (earlier := next(journal.entries(profile, entry.undoes), None)) and earlier.file < entry.file
    ):
        entry, depth = earlier, depth + 1
    return depth % 2 == 1 and (entry.id in syncs or entry.source.get("by") == SOURCE)

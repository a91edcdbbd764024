"""Lists changes and reverts them."""

from collections.abc import Iterator
from typing import Any

from sla.core.errors import SlaError
from sla.runtime import files, paths
from sla.store import journal
from sla.store.changes import Change
from sla.store.journal import Entry
from sla.store.store import Store


def history(store: Store, *, all_projects: bool = False) -> Iterator[tuple[Entry, bool]]:
    """The changes that bear on this place, newest first, each with whether it stands undone."""
    project = store.location.project.id if store.location.project else ""
    undone = set()
    for entry in journal.entries(store.profile):
        if entry.undoes and entry.id not in undone:
            undone.add(entry.undoes)
        if all_projects or entry.everywhere or entry.project == project:
            yield entry, entry.id in undone


def pick(store: Store, id: str | None) -> Entry:
    """The named change, or the latest here that is neither undone nor itself an undo."""
    for entry, undone in history(store, all_projects=bool(id)):
        if entry.id == id and undone:
            raise SlaError(f"Change {id} ({entry.summary}) is already undone.")
        if entry.id == id or not (id or undone or entry.undoes):
            return entry
    raise SlaError(f"There is no change {id!r}. `sla log` shows the ids." if id else "There is nothing to undo here.")


def check(entry: Entry, *, apart_from: str = "") -> None:
    for _, write in entry.writes:
        if write.path != apart_from and files.read(write.path) != write.after:
            raise SlaError(
                f"Cannot undo {entry.id} ({entry.summary}): {paths.tilde(write.path)} has changed since. "
                "Undo the later change first (`sla log` lists them), or edit the file by hand."
            )


def reversal(entry: Entry) -> Change:
    check(entry)
    return Change(
        f"undo: {entry.summary}",
        writes=[(fact, write.inverse()) for fact, write in reversed(entry.writes)],
        events=[_opposite(event) for event in entry.events],
        undoes=entry.id,
        times={w.path: entry.times[fact] for fact, w in entry.writes if fact in entry.times and w.before is not None},
        is_wide=entry.everywhere,
    )


def _opposite(event: dict[str, Any]) -> dict[str, Any]:
    if event["kind"] == "undone":
        return dict(event["was"])
    return {"kind": "undone", "fact": event["fact"], "of": event["id"], "was": event}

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
    """The changes that affect this location, newest first, each with whether it is undone at present."""
    project = store.location.project.id if store.location.project else ""
    undone = set()
    for entry in journal.entries(store.profile):
        if entry.undoes and entry.id not in undone:
            undone.add(entry.undoes)
        if all_projects or entry.everywhere or entry.project == project:
            yield entry, entry.id in undone


def pick(store: Store, id: str | None) -> Entry:
    """The change with this id or, without one, the latest here that is neither undone nor itself an undo."""
    if not id:
        for entry, is_undone in history(store):
            if not (is_undone or entry.undoes):
                return entry
        raise SlaError("There is nothing to undo here.")
    for entry, is_undone in history(store, all_projects=True):
        if entry.id != id:
            continue
        if is_undone:
            raise SlaError(f"Change {id} ({entry.summary}) is already undone.")
        return entry
    raise SlaError(f"There is no change {id!r}. `sla log` shows the ids.")


def check(entry: Entry, *, apart_from: str = "") -> None:
    """Raise unless every file of the change, but for the one at `apart_from`, is still as the change left it."""
    for _, write in entry.writes:
        if write.path != apart_from and files.read(write.path) != write.after:
            raise SlaError(
                f"Cannot undo {entry.id} ({entry.summary}): {paths.tilde(write.path)} has changed since. "
                "Undo the later change first (`sla log` lists them), or edit the file by hand."
            )


def reversal(entry: Entry) -> Change:
    """The change that reverts this entry."""
    check(entry)
    times = {}
    for fact, write in entry.writes:
        if fact in entry.times and write.before is not None:
            times[write.path] = entry.times[fact]
    return Change(
        f"undo: {entry.summary}",
        writes=[(fact, write.inverse()) for fact, write in reversed(entry.writes)],
        events=[_opposite(event) for event in entry.events],
        undoes=entry.id,
        times=times,
        spans_projects=entry.everywhere,
    )


def _opposite(event: dict[str, Any]) -> dict[str, Any]:
    if event["kind"] == "undone":
        return dict(event["was"])
    return {"kind": "undone", "fact": event["fact"], "of": event["id"], "was": event}

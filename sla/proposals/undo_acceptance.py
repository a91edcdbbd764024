"""Undoes an accepted proposal, together with the evaluations that were recorded after it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sla.core.transaction import Transaction
from sla.runtime import paths
from sla.runtime.paths import Profile
from sla.store import changes, journal, undo
from sla.store.journal import Entry
from sla.store.store import Store

if TYPE_CHECKING:
    from sla.proposals.proposal import Proposal


def accepted_by(profile: Profile, entry: Entry) -> Proposal | None:
    """The proposal that this journal entry accepted, if any."""
    folder = profile.path("proposals")
    if entry.undoes or not any(paths.is_within(write.path, folder) for _, write in entry.writes):
        return None
    # These are slow to import, and most undos do without them.
    from sla.proposals import file_format
    from sla.proposals.proposal import path_of

    for id, write in entry.writes:
        if write.path != path_of(profile, id):
            continue
        before = file_format.parse(write.before or b"")
        after = file_format.parse(write.after or b"")
        if before and after and before.is_open and after.status in ("accepted", "applied"):
            return after
    return None


def acceptance_of(profile: Profile, id: str) -> str:
    """The id of the change that applied this proposal, if the journal still has it."""
    for entry in journal.entries(profile):
        if id in dict(entry.writes) and accepted_by(profile, entry):
            return entry.id
    return ""


def take_back(txn: Transaction, store: Store, entry: Entry) -> list[Entry]:
    """Undoes a change, and returns the entries that were undone.

    If the change accepted a proposal, the later evaluations and verdict of that proposal are undone first.
    """
    notes = _notes_since(store, entry)
    if notes:
        _, proposal_write = notes[0].writes[0]
        undo.check(entry, apart_from=proposal_write.path)
    for each in (*notes, entry):
        changes.apply(txn, store, undo.reversal(each), all_projects=True)
    return [*notes, entry]


def _notes_since(store: Store, entry: Entry) -> list[Entry]:
    """The later changes that touched nothing but the file of the proposal that this entry accepted, newest first."""
    proposal = accepted_by(store.profile, entry)
    if not proposal:
        return []
    notes = []
    for later, is_undone in undo.history(store, all_projects=True):
        if later.id == entry.id:
            break
        written = [write.path for _, write in later.writes]
        if written == [proposal.path(store.profile)] and not is_undone and not later.undoes:
            notes.append(later)
    return notes

"""Taking back a change that was accepted, and has been evaluated since."""

from itertools import takewhile

from sla.core.transaction import Transaction
from sla.proposals import file_format
from sla.proposals.proposal import Proposal, path_of
from sla.runtime.paths import Profile
from sla.store import changes, journal, undo
from sla.store.journal import Entry
from sla.store.store import Store


def accepted_by(profile: Profile, entry: Entry) -> Proposal | None:
    for id, write in entry.writes:
        if write.path == path_of(profile, id) and not entry.undoes:
            before, after = (file_format.parse(data or b"") for data in write.both)
            if before and after and before.is_open and after.status in ("accepted", "applied"):
                return after
    return None


def acceptance_of(profile: Profile, id: str) -> str:
    """The id of the change that applied this proposal, if the journal still has it."""
    found = (each for each in journal.entries(profile) if id in dict(each.writes) and accepted_by(profile, each))
    return next((each.id for each in found), "")


def take_back(txn: Transaction, store: Store, entry: Entry) -> list[Entry]:
    """Returns what it has undone. Evaluations and a verdict are only notes in the proposal, so they go along."""
    notes = _notes_since(store, entry)
    if notes:
        undo.check(entry, apart_from=notes[0].writes[0][1].path)
    for each in (*notes, entry):
        changes.apply(txn, store, undo.reversal(each), all_projects=True)
    return [*notes, entry]


def _notes_since(store: Store, entry: Entry) -> list[Entry]:
    if not (proposal := accepted_by(store.profile, entry)):
        return []
    later = takewhile(lambda pair: pair[0].id != entry.id, undo.history(store, all_projects=True))
    standing = (each for each, is_undone in later if not (is_undone or each.undoes))
    return [each for each in standing if [write.path for _, write in each.writes] == [proposal.path(store.profile)]]

"""The saves that were held for want of a person's plain word. Each is shown to one review, with its turn."""

import os
from dataclasses import dataclass

from sla.core import turns
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.transaction import Transaction
from sla.learn import pending
from sla.learn.pending import Mark
from sla.proposals import filing, storage
from sla.proposals.proposal import Proposal
from sla.proposals.rule_payload import save_of
from sla.review.batches import Batch
from sla.review.excerpts import Exchange
from sla.runtime import files
from sla.store.changes import Change
from sla.store.facts import Fact
from sla.store.saves import Save
from sla.store.store import Store

# Any more are left to the user.
MAX_SHOWN = 10


@dataclass(frozen=True)
class Held:
    """`target` is the fact that it would replace or reinforce."""

    proposal: Proposal
    save: Save
    target: Fact | None
    exchange: Exchange

    def current(self, location: Location) -> Proposal | None:
        """None if the user has decided on it or edited it since it was read."""
        found = _undecided(location, self.proposal.id)
        return found if found and save_of(found) == save_of(self.proposal) else None


def marks_of(batch: Batch) -> list[Mark]:
    marks = pending.marks(turns.prefix(batch.project, batch.agent, batch.conversation or "-"))
    return [mark for mark in marks if any(mark.is_for(turn["time"]) for turn in batch.turns)]


def to_judge(store: Store, marks: list[Mark], exchanges: list[Exchange]) -> list[Held]:
    found = []
    for mark in marks:
        exchange = next((each for each in exchanges if mark.is_for(each.turn["time"])), None)
        proposal = _undecided(store.location, mark.proposal)
        if not (exchange and proposal):
            continue
        try:
            save = Save.checked(save_of(proposal))
            reference = save.replaces or save.reinforces
            target = store.find(reference, archived=None) if reference else None
            found.append(Held(proposal, save, target, exchange))
        except SlaError:
            continue  # Its fact is gone, or its file was edited. Accepting it will say so.
    return sorted(found, key=lambda each: each.proposal.created)[:MAX_SHOWN]


def _undecided(location: Location, id: str) -> Proposal | None:
    try:
        proposal = storage.find(location, id)
    except SlaError:
        return None
    return proposal if proposal.status == "proposed" else None


def hand_over(txn: Transaction, location: Location, marks: list[Mark]) -> None:
    """The review has had its say, so the user is told of those that are still held."""
    change = Change("", bookkeeping=[mark.removed() for mark in marks])
    for mark in marks:
        if proposal := _undecided(location, mark.proposal):
            filing.announce(change, proposal)
    txn.commit(change.bookkeeping)


def requeue() -> None:
    """A save may quote a turn that has been reviewed already, or that was being reviewed as it came."""
    for mark in pending.marks():
        found = [path for path in turns.turn_files(mark.prefix) if _is_marked(path, mark)]
        turns.move([path for path in found if os.path.basename(os.path.dirname(path)) == turns.REVIEWED], turns.DUE)
        # A turn that no hook reported joins the queue a little later. One that was purged never does.
        if not found and any(age > pending.NOTICE_AFTER_SECONDS for age, _ in turns.ages([mark.path])):
            files.remove(mark.path)


def _is_marked(path: str, mark: Mark) -> bool:
    turn = turns.read(path)
    return turn is not None and mark.is_for(turn["time"])

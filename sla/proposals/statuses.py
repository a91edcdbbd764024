"""Moves a proposal from one status to the next, with the reason."""

import time

from sla.core.errors import SlaError
from sla.core.screen import clean
from sla.core.transaction import Transaction
from sla.proposals import OPEN, Decision, Proposal, filing
from sla.runtime import ids
from sla.store import changes
from sla.store.changes import Change
from sla.store.facts import one_line, shorten
from sla.store.store import Store

DEFER_DAYS = 7
MAX_REASON_CHARACTERS = 2_000
_COMES_FROM = {
    "accepted": OPEN,
    "deferred": OPEN,
    "rejected": OPEN,
    "applied": ("accepted",),
    "evaluating": ("accepted", "applied"),
    "closed": (*OPEN, "accepted", "applied", "evaluating"),
}


def check(proposal: Proposal, status: str) -> None:
    if proposal.status in _COMES_FROM[status]:
        return
    if proposal.status in OPEN:
        raise SlaError(f"Proposal {proposal.id} is only {proposal.status}. Accept it first.")
    raise SlaError(f"Proposal {proposal.id} is already {proposal.status}. `sla undo` can take a decision back.")


def record(change: Change, proposal: Proposal, status: str, reason: str = "", *, until: str = "") -> None:
    check(proposal, status)
    if len(reason) > MAX_REASON_CHARACTERS:
        raise SlaError(f"A reason has at most {MAX_REASON_CHARACTERS:,} characters. Shorten it.")
    proposal.status, proposal.until = status, until
    proposal.decisions.append(Decision(status, ids.timestamp(), one_line(clean(reason))))
    filing.store(change, proposal)


def _decide(
    txn: Transaction, store: Store, proposal: Proposal, verb: str, status: str, reason: str, until: str = ""
) -> Proposal:
    change = Change(f"{verb} {proposal.id}: {shorten(proposal.text, 100)}")
    record(change, proposal, status, reason, until=until)
    if until:
        filing.announce(change, proposal)
    changes.apply(txn, store, change)
    return proposal


def reject(txn: Transaction, store: Store, proposal: Proposal, *, reason: str = "") -> Proposal:
    return _decide(txn, store, proposal, "reject", "rejected", reason)


def defer(txn: Transaction, store: Store, proposal: Proposal, *, reason: str = "", days: int = DEFER_DAYS) -> Proposal:
    return _decide(txn, store, proposal, "defer", "deferred", reason, ids.timestamp(time.time() + days * 86_400))


def evaluate(txn: Transaction, store: Store, proposal: Proposal, *, reason: str = "") -> Proposal:
    """The change is in, and is being watched for the benefit that it promised."""
    return _decide(txn, store, proposal, "evaluate", "evaluating", reason)


def close(txn: Transaction, store: Store, proposal: Proposal, *, reason: str = "") -> Proposal:
    """Ends it with a verdict. Unlike a rejection, this does not keep the idea away."""
    return _decide(txn, store, proposal, "close", "closed", reason)

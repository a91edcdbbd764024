"""Moves a proposal from one status to the next, and records the reason."""

import time
from collections.abc import Iterable

from sla.core.errors import SlaError
from sla.core.screen import clean
from sla.core.transaction import Transaction
from sla.proposals import filing
from sla.proposals.proposal import Decision, Proposal
from sla.runtime import ids
from sla.runtime.paths import Profile
from sla.store import changes
from sla.store.changes import Change
from sla.store.facts import one_line, shorten
from sla.store.store import Store

DEFER_DAYS = 7
MAX_REASON_CHARACTERS = 2_000
_OPEN = ("proposed", "deferred")
_COMES_FROM = {
    "accepted": _OPEN,
    "deferred": _OPEN,
    "rejected": _OPEN,
    "applied": ("accepted",),
    "evaluating": ("accepted", "applied"),
    "closed": (*_OPEN, "accepted", "applied", "evaluating"),
}


def check(proposal: Proposal, status: str) -> None:
    """Raises an error unless the proposal can move to this status."""
    if proposal.status in _COMES_FROM[status]:
        return
    if proposal.is_open:
        raise SlaError(f"Proposal {proposal.id} is only {proposal.status}. Accept it first.")
    raise SlaError(f"Proposal {proposal.id} is already {proposal.status}. `sla undo` can take a decision back.")


def record(
    profile: Profile, change: Change, proposal: Proposal, status: str, reason: str = "", *, until: str = ""
) -> None:
    """Moves the proposal to this status, and adds the write of its file to the `Change`."""
    _move(proposal, status, reason, until)
    filing.store(profile, change, proposal)


def close_all(profile: Profile, change: Change, proposals: Iterable[Proposal], reason: str) -> None:
    """Closes these proposals, and adds the writes to the `Change`, which must not write any of them already."""
    for proposal in proposals:
        _move(proposal, "closed", reason)
        filing.append(profile, change, proposal)


def _move(proposal: Proposal, status: str, reason: str, until: str = "") -> None:
    check(proposal, status)
    if len(reason) > MAX_REASON_CHARACTERS:
        raise SlaError(f"A reason has at most {MAX_REASON_CHARACTERS:,} characters. Shorten it.")
    proposal.status = status
    proposal.until = until
    proposal.decisions.append(Decision(status, ids.timestamp(), one_line(clean(reason))))


def _decide(
    txn: Transaction, store: Store, proposal: Proposal, verb: str, status: str, reason: str, until: str = ""
) -> Proposal:
    change = Change(f"{verb} {proposal.id}: {shorten(proposal.text, 100)}")
    record(store.profile, change, proposal, status, reason, until=until)
    if until:
        filing.announce(store.profile, change, proposal)
    changes.apply(txn, store, change)
    return proposal


def reject(txn: Transaction, store: Store, proposal: Proposal, *, reason: str = "") -> Proposal:
    return _decide(txn, store, proposal, "reject", "rejected", reason)


def defer(txn: Transaction, store: Store, proposal: Proposal, *, reason: str = "", days: int = DEFER_DAYS) -> Proposal:
    return _decide(txn, store, proposal, "defer", "deferred", reason, ids.timestamp(time.time() + days * 86_400))


def evaluate(txn: Transaction, store: Store, proposal: Proposal, *, reason: str = "") -> Proposal:
    """Puts an applied proposal on trial, so that `sla improve` looks for evidence of whether it helped."""
    return _decide(txn, store, proposal, "evaluate", "evaluating", reason)


def close(txn: Transaction, store: Store, proposal: Proposal, *, reason: str = "") -> Proposal:
    """Ends the proposal. Unlike after a rejection, the same idea can be proposed again."""
    return _decide(txn, store, proposal, "close", "closed", reason)

"""Puts accepted proposals on trial: later conversations are read for evidence of whether they helped."""

from collections.abc import Iterable
from dataclasses import dataclass

from sla.core.transaction import Transaction
from sla.improve.snapshots import Window
from sla.proposals import filing, statuses, storage
from sla.proposals.proposal import IMPROVEMENT, Evidence, Proposal
from sla.runtime import ids
from sla.runtime.paths import Profile
from sla.store import changes
from sla.store.changes import Change
from sla.store.store import Store

MAX_SHOWN = 12
RESULTS = ("better", "same", "worse")
VERDICTS = ("helped", "no-effect", "harmed", "unclear")
_AFTER = "after"


@dataclass(frozen=True)
class TrialResult:
    """Evidence from one conversation that things went better, the same or worse after a change."""

    proposal: str
    project: str
    evidence: Evidence

    @classmethod
    def of(cls, proposal: str, window: Window, result: str, quote: str, seconds: float) -> "TrialResult":
        id = f"{_AFTER}-{window.project}-{window.key}-{result}"
        note = f"after the change: {result}"
        return cls(proposal, window.project, Evidence(id, quote, window.agent, ids.timestamp(seconds), note))


def applies_to(proposal: Proposal, projects: Iterable[str]) -> bool:
    return proposal.anywhere or proposal.project in projects


def on_trial(profile: Profile) -> list[Proposal]:
    """Returns the applied improvements and the other proposals that the user has put on trial, oldest first."""
    applied = ("accepted", "applied")
    return [
        each
        for each in storage.everything(profile)
        if each.status == "evaluating" or (each.kind == IMPROVEMENT and each.status in applied)
    ]


def applied_at(proposal: Proposal) -> str:
    return max((each.time for each in proposal.decisions if each.status == "accepted"), default=proposal.created)


def is_tested_by(proposal: Proposal, window: Window) -> bool:
    """Whether the user typed something in this part of a conversation after the proposal was applied there."""
    typed = (ids.timestamp(each.time) for each in window.passages if each.speaker == "user")
    return applies_to(proposal, [window.project]) and max(typed, default="") >= applied_at(proposal)


def outcomes_in(proposal: Proposal, projects: Iterable[str]) -> list[Evidence]:
    """Returns the proposal's trial results that come from these projects."""
    prefixes = tuple(f"{_AFTER}-{id}-" for id in projects)
    return [each for each in proposal.evidence if each.id.startswith(prefixes)]


def record(txn: Transaction, store: Store, proposal: Proposal, outcomes: list[TrialResult]) -> None:
    """Adds the results to the proposal in a `Change` of their own, which can be undone along with the acceptance."""
    change = Change(f"evaluate {proposal.id} against later conversations", {"by": "improve"})
    change.spans_projects = proposal.anywhere
    evidence = {outcome.evidence.id: outcome.evidence for outcome in outcomes}
    filing.add_evidence(store.profile, change, proposal, list(evidence.values()))
    if proposal.status != "evaluating":
        statuses.record(store.profile, change, proposal, "evaluating", "later conversations are being read")
    if change.writes:
        changes.apply(txn, store, change)

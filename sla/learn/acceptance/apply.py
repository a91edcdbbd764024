"""Accepts a proposal: one journalled change writes the target and records the decision."""

import os

from sla import proposals
from sla.core.errors import SlaError
from sla.core.transaction import Transaction
from sla.learn import workflows
from sla.learn.acceptance import planning
from sla.learn.acceptance.planning import AcceptancePlan
from sla.proposals import Proposal, statuses
from sla.proposals.edits import printable
from sla.runtime import files, paths
from sla.store import changes
from sla.store.facts import shorten
from sla.store.store import Store


def accept(
    txn: Transaction,
    store: Store,
    proposal: Proposal,
    *,
    reason: str = "",
    target: str = "",
    rebase: bool = False,
    seen: str | None = None,
) -> AcceptancePlan:
    """The proposal must be on disk. `seen` is the diff that the user said yes to, if they were shown one."""
    proposal = proposals.find(store.location, proposal.id)
    statuses.check(proposal, "accepted")
    if proposal.ask_target and not target:
        options = printable(", ".join(planning.choices(store, proposal)))
        raise SlaError(
            f"Nothing was written, since the target of {proposal.id} is yours to choose. Add --target with one of: "
            f"{options}. The suggestion is {printable(proposal.target)}."
        )
    plan = planning.plan(store, proposal, target=target, rebasing=rebase)
    if seen not in (None, plan.proposal.diff):
        raise SlaError("The proposal or its target changed while you read it, so nothing was written. Look again.")
    change, is_advice = plan.change, not (proposal.save or proposal.name or proposal.events or plan.edits)
    change.summary = f"accept, {change.summary}" if change.summary else f"accept {proposal.id}: {_title(plan)}"
    if proposal.name:
        workflows.retire_fact(change, store, proposal.key)
    statuses.record(change, plan.proposal, "accepted", reason)
    if not is_advice:
        statuses.record(change, plan.proposal, "applied", f"written to {shorten(plan.proposal.target, 300)}")
    changes.apply(txn, store, change, all_projects=plan.proposal.scope == "everywhere" or plan.proposal.anywhere)
    _remove_emptied_folders(plan)
    return plan


def _title(plan: AcceptancePlan) -> str:
    return shorten(plan.proposal.title, 100)


def _remove_emptied_folders(plan: AcceptancePlan) -> None:
    emptied = set()
    for edit in plan.edits:
        folder = os.path.dirname(edit.path)
        while edit.after is None and folder != edit.root and paths.is_within(folder, edit.root):
            emptied.add(folder)
            folder = os.path.dirname(folder)
    files.remove_empty(list(emptied))

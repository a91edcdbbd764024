"""What the user is told of a run."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from sla.core.workspace import Workspace
from sla.improve import project_groups
from sla.improve.coverage import Coverage
from sla.improve.runs import ImproveRun
from sla.improve.snapshots import Snapshot
from sla.proposals import ledger, storage, undo_acceptance
from sla.proposals.proposal import Proposal
from sla.runtime import ids

Shows = Callable[[list[str]], bool]


def of_coverage(coverage: Coverage, names: dict[str, str]) -> dict[str, Any]:
    projects = [{"id": id, "name": names.get(id, id), **counts} for id, counts in coverage.projects.items()]
    totals = {
        key: sum(each[key] for each in coverage.projects.values()) for key in ("conversations", "characters", "pending")
    }
    skipped = [{**each, "name": names.get(each["project"], "")} for each in coverage.skipped]
    return {**asdict(coverage), **totals, "projects": projects, "skipped": skipped}


def of_run(workspace: Workspace, run: ImproveRun, state: str, shows: Shows) -> dict[str, Any]:
    """`shows` says whether what stems from these projects may be told to the caller."""
    known, findings = (
        {each.id: each for each in storage.everything(workspace.profile)},
        ledger.findings(workspace.profile),
    )

    def is_shown(proposal: Proposal) -> bool:
        return shows(
            [id for each in findings if each.draft == proposal.key for id in each.projects] or [proposal.project]
        )

    def told(wanted: list[str]) -> list[dict[str, Any]]:
        return [
            _proposal(workspace, known[id], run) for id in dict.fromkeys(wanted) if id in known and is_shown(known[id])
        ]

    filed, verdicts = told(run.proposals), told(run.verdicts)
    watched = [each for each in findings if each.id in run.findings and each.status(workspace) == "watching"]
    return {
        "id": run.id,
        "state": state,
        "step": run.step,
        "started": ids.timestamp(run.started),
        "command": run.request.command(run.names),
        "audit": run.request.audit,
        "calls": run.calls,
        "coverage": of_coverage(run.coverage, run.names),
        "proposals": filed,
        "verdicts": verdicts,
        "withheld": sum(id in known and not is_shown(known[id]) for id in {*run.proposals, *run.verdicts}),
        "watching": [each.to_json(workspace) for each in watched if shows(each.projects)],
        "dropped": run.dropped if shows(list(run.coverage.projects)) else [],
        "errors": run.errors,
        "priorities": run.path(workspace.profile, "priorities.md"),
    }


def _proposal(workspace: Workspace, proposal: Proposal, run: ImproveRun) -> dict[str, Any]:
    location = None if proposal.anywhere else workspace.registry.location_of(proposal.project)
    where = {
        "project_name": run.names.get(proposal.project, "") if location else "",
        "folder": location.root if location else "",
    }
    accepted = undo_acceptance.acceptance_of(workspace.profile, proposal.id) if proposal.status == "closed" else ""
    return {**proposal.to_json(workspace.profile), **where, "undo": accepted and f"sla undo {accepted}"}


def payers(workspace: Workspace, snapshot: Snapshot) -> list[str]:
    """Who would be sent the workers' prompts, and under which login."""
    locations, found = project_groups.reopened(workspace, snapshot.roots), {}
    for call in snapshot.calls:
        among = [locations[id] for id in call.projects or snapshot.circles[call.circle]]
        runner = project_groups.runner_for(workspace, among, call.windows[0].agent if call.windows else "")
        found[runner] = among[0].root
    return [f"{runner.title}, paid by {runner.login(workspace, root)}" for runner, root in found.items()]

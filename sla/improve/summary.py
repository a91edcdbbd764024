"""Summarises a run as JSON data, which the `sla improve` commands print."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from sla.core.workspace import Workspace
from sla.improve import project_groups
from sla.improve.coverage import Coverage
from sla.improve.runs import ImproveRun
from sla.improve.snapshots import RunSnapshot
from sla.proposals import ledger, storage, undo_acceptance
from sla.proposals.proposal import Proposal
from sla.runtime import ids


def of_coverage(coverage: Coverage, names: dict[str, str]) -> dict[str, Any]:
    projects = [{"id": id, "name": names.get(id, id), **counts} for id, counts in coverage.projects.items()]
    totals = {}
    for key in ("conversations", "characters", "pending"):
        totals[key] = sum(counts[key] for counts in coverage.projects.values())
    skipped = [{**each, "name": names.get(each["project"], "")} for each in coverage.skipped]
    return {**asdict(coverage), **totals, "projects": projects, "skipped": skipped}


def of_run(workspace: Workspace, run: ImproveRun, state: str, may_show: Callable[[list[str]], bool]) -> dict[str, Any]:
    """`may_show` tells whether the caller may see results from the projects with these ids."""
    known = {each.id: each for each in storage.everything(workspace.profile)}
    findings = ledger.findings(workspace.profile)

    def is_shown(proposal: Proposal) -> bool:
        projects = [id for finding in findings if finding.draft == proposal.key for id in finding.projects]
        return may_show(projects or [proposal.project])

    def described(wanted: list[str]) -> list[dict[str, Any]]:
        found = [known[id] for id in dict.fromkeys(wanted) if id in known]
        return [_proposal(workspace, proposal, run) for proposal in found if is_shown(proposal)]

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
        "proposals": described(run.proposals),
        "verdicts": described(run.verdicts),
        "withheld": sum(id in known and not is_shown(known[id]) for id in {*run.proposals, *run.verdicts}),
        "watching": [each.to_json(workspace) for each in watched if may_show(each.projects)],
        "dropped": run.dropped if may_show(list(run.coverage.projects)) else [],
        "errors": run.errors,
        "priorities": run.path(workspace.profile, "priorities.md"),
    }


def _proposal(workspace: Workspace, proposal: Proposal, run: ImproveRun) -> dict[str, Any]:
    data = proposal.to_json(workspace.profile) | {"project_name": "", "folder": "", "undo": ""}
    location = None if proposal.anywhere else workspace.registry.location_of(proposal.project)
    if location:
        data["project_name"] = run.names.get(proposal.project, "")
        data["folder"] = location.root
    if proposal.status == "closed":
        acceptance = undo_acceptance.acceptance_of(workspace.profile, proposal.id)
        if acceptance:
            data["undo"] = f"sla undo {acceptance}"
    return data


def payers(workspace: Workspace, snapshot: RunSnapshot) -> list[str]:
    """Describes each runner that would get the workers' prompts, with the login that pays for it."""
    locations = project_groups.still_readable(workspace, snapshot.roots)
    found = {}
    for call in snapshot.calls:
        among = [locations[id] for id in call.projects or snapshot.groups[call.group]]
        runner = project_groups.runner_for(workspace, among, call.agent)
        found[runner] = among[0].root
    return [f"{runner.title}, paid by {runner.login(workspace, root)}" for runner, root in found.items()]

"""Describes the state of the schedule, for `sla schedule`, `sla status` and `sla doctor`."""

import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

from sla.agents.declarations import DoctorFinding
from sla.core.errors import SlaError
from sla.core.project_entry import Project
from sla.core.projects import Registry
from sla.core.workspace import Workspace
from sla.install.schedule import job, record, schedulers, timing, when
from sla.install.schedule.record import JobRecord
from sla.llm import selection
from sla.llm.runner import Runner
from sla.runtime import ids
from sla.runtime.paths import Profile

TURN_ON = "Run `sla schedule on`."
BY_AGENT = "the first agent that starts after that time"


def report(workspace: Workspace) -> dict[str, Any]:
    """Reads only sla's own files, and starts no program. `findings` asks the scheduler itself."""
    enabled = bool(workspace.settings.get("schedule.enabled"))
    runs = timing.runs()
    status: dict[str, Any] = {
        "enabled": enabled,
        "installed": False,
        "scheduler": None,
        "started_by": None,
        "refusal": None,
        "when": workspace.settings.get("schedule.when"),
        "next_run": None,
        "missed": False,
        "last_run": ids.timestamp(runs["ended"]) if "ended" in runs else None,
        "last_run_complete": runs.get("fully"),
        "last_error": runs.get("error") or None,
        "agents": [],
        "variables": [],
    }
    stored = record.load() if enabled else None
    if not stored:
        return status
    return status | {
        "installed": True,
        "scheduler": stored.scheduler or None,
        "started_by": started_by(stored),
        "refusal": stored.refusal or None,
        "when": stored.when,
        "next_run": ids.timestamp(timing.upcoming(workspace)),
        "missed": timing.is_due(workspace) and (timing.alarm() or 0) <= time.time(),
        "agents": reviewers(workspace.registry, stored.variables),
        "variables": sorted(stored.variables),
    }


def started_by(stored: JobRecord) -> str:
    scheduler = schedulers.here().get(stored.scheduler)
    return scheduler.TITLE if scheduler else BY_AGENT


def reviewers(registry: Registry, environment: Mapping[str, str]) -> list[dict[str, Any]]:
    """Which agent's model would check which projects in this environment. `name` is None for projects with none."""
    enrolled = [project for project in registry.projects.values() if project.agents]
    try:
        judged = _runners_by_project(registry, enrolled, environment)
    except SlaError as error:
        names = [_name(registry.workspace.profile, project) for project in enrolled] or ["every project"]
        return [{"name": None, "title": None, "projects": names, "error": str(error)}]
    found: dict[str | None, dict[str, Any]] = {}
    for label, runner in judged:
        name = runner.name if runner else None
        title = runner.title if runner else None
        found.setdefault(name, {"name": name, "title": title, "projects": []})["projects"].append(label)
    return list(found.values())


def _runners_by_project(
    registry: Registry, enrolled: list[Project], environment: Mapping[str, str]
) -> list[tuple[str, Runner | None]]:
    """A label and a runner for each enrolled project. Other scopes are listed only where their runner differs."""
    judged = [
        (_name(registry.workspace.profile, project), _runner_of(registry, project, environment)) for project in enrolled
    ]
    if registry.global_agents:
        usual = selection.runner_for(registry.workspace, registry.global_agents, [], environment)
        for project in registry.in_profile.values():
            if not project.agents and project.checkouts:
                runner = _runner_of(registry, project, environment)
                if runner != usual:
                    judged.append((project.name, runner))
        judged.append(("every other project" if judged else "every project", usual))
    picked = {agent for project in registry.in_profile.values() for agent in project.agents}
    for_all = selection.runner_for(registry.workspace, sorted({*picked, *registry.global_agents}), [], environment)
    if for_all and any(runner and runner.name != for_all.name for _, runner in judged):
        judged.append(("the everywhere scope", for_all))
    return judged


def _name(profile: Profile, project: Project) -> str:
    return project.name if project.belongs_to(profile) else f"a project of {project.profile}"


def _runner_of(registry: Registry, project: Project, environment: Mapping[str, str]) -> Runner | None:
    picked = sorted({*project.agents, *registry.global_agents})
    workspace = registry.workspace.in_profile(project.profile)
    location = workspace.registry.location_of(project.id)
    return selection.runner_for(workspace, picked, [location] if location else [], environment)


def findings(workspace: Workspace) -> Iterator[DoctorFinding]:
    """The checks for `sla doctor`. Problems are only warnings, because learning works without the clean-up."""
    try:
        if workspace.settings.get("schedule.enabled"):
            yield from _findings(workspace, when.configured(workspace), record.load())
    except SlaError as error:
        yield DoctorFinding("warn", f"The weekly clean-up cannot be checked. {error}", "Then run `sla schedule on`.")


def _findings(workspace: Workspace, wanted: when.When, stored: JobRecord | None) -> Iterator[DoctorFinding]:
    if not stored or timing.alarm() is None or not os.path.exists(job.script_path()):
        yield DoctorFinding("warn", "The weekly clean-up is not set up.", TURN_ON)
        return
    scheduler = schedulers.here().get(stored.scheduler)
    if stored.when != str(wanted):
        yield DoctorFinding(
            "warn", f"schedule.when is {wanted}, but the weekly clean-up is set for {stored.when}.", TURN_ON
        )
    elif scheduler and not scheduler.is_current(wanted):
        yield DoctorFinding("warn", f"The weekly clean-up is missing or changed in {scheduler.location()}.", TURN_ON)
    elif stored.refusal:
        message = f"The weekly clean-up waits for an agent to start, because {stored.refusal}"
        yield DoctorFinding("warn", message, "Fix that, then run `sla schedule on`.")
    else:
        yield DoctorFinding("ok", f"The weekly clean-up runs {wanted.phrase}, started by {started_by(stored)}.")
    if scheduler:
        for reviewer in reviewers(workspace.registry, stored.variables):
            if not reviewer["name"] and "error" not in reviewer:
                message = f"The weekly clean-up finds no agent's program for {', '.join(reviewer['projects'])}."
                yield DoctorFinding(
                    "warn", message, "Run `sla schedule on` in a shell that has one, or set review.command."
                )
    error = timing.runs().get("error")
    if error:
        yield DoctorFinding("warn", f"The last weekly clean-up failed. {error}", "Run `sla keeper` to try it by hand.")

"""How the schedule stands, for `sla schedule`, `sla status` and `sla doctor`."""

import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

from sla.agents.declare import Finding
from sla.core import config, ids
from sla.core.errors import SlaError
from sla.core.projects import Registry
from sla.model import choice
from sla.schedule import job, record, schedulers, timing, when
from sla.schedule.record import Record

TURN_ON = "Run `sla schedule on`."
BY_AGENT = "the first agent that starts after that time"


def report() -> dict[str, Any]:
    """From sla's own notes, so it starts no program. `findings` asks the scheduler."""
    enabled, runs = bool(config.get("schedule.enabled")), timing.runs()
    noted = record.load() if enabled else None
    return {
        "enabled": enabled,
        "installed": noted is not None,
        "scheduler": (noted.scheduler or None) if noted else None,
        "started_by": started_by(noted) if noted else None,
        "refusal": (noted.refusal or None) if noted else None,
        "when": noted.when if noted else config.get("schedule.when"),
        "next_run": ids.timestamp(timing.upcoming()) if noted else None,
        "missed": bool(noted) and timing.is_due() and (timing.alarm() or 0) <= time.time(),
        "last_run": ids.timestamp(runs["ended"]) if "ended" in runs else None,
        "last_run_complete": runs.get("fully"),
        "last_error": runs.get("error") or None,
        "agents": judges(Registry(), noted.variables) if noted else [],
        "variables": sorted(noted.variables) if noted else [],
    }


def started_by(noted: Record) -> str:
    scheduler = schedulers.here().get(noted.scheduler)
    return scheduler.TITLE if scheduler else BY_AGENT


def judges(registry: Registry, environment: Mapping[str, str]) -> list[dict[str, Any]]:
    """Who judges which projects' facts in this environment. `name` is None for those that have nobody."""
    enrolled = [project for project in registry.projects.values() if project.agents]
    picks = [(each.name if each.is_in_profile else f"a project of {each.profile}", each.agents) for each in enrolled]
    if registry.global_agents:
        picks.append(("every other project" if picks else "every project", []))
    found: dict[str | None, dict[str, Any]] = {}
    for project, picked in picks:
        try:
            runner = choice.runner_for(sorted({*picked, *registry.global_agents}), environment)
        except SlaError as error:
            return [{"name": None, "title": None, "projects": [name for name, _ in picks], "error": str(error)}]
        name, title = (runner.name, runner.title) if runner else (None, None)
        found.setdefault(name, {"name": name, "title": title, "projects": []})["projects"].append(project)
    return list(found.values())


def findings() -> Iterator[Finding]:
    """Never a "fail", since learning works without the clean-up."""
    try:
        if config.get("schedule.enabled"):
            yield from _findings(when.configured(), record.load())
    except SlaError as error:
        yield Finding("warn", f"The weekly clean-up cannot be checked. {error}", "Then run `sla schedule on`.")


def _findings(wanted: when.When, noted: Record | None) -> Iterator[Finding]:
    if not noted or timing.alarm() is None or not os.path.exists(job.script_path()):
        yield Finding("warn", "The weekly clean-up is not set up.", TURN_ON)
        return
    scheduler, runs = schedulers.here().get(noted.scheduler), timing.runs()
    if noted.when != str(wanted):
        yield Finding("warn", f"schedule.when is {wanted}, but the weekly clean-up is set for {noted.when}.", TURN_ON)
    elif scheduler and not scheduler.is_current(wanted):
        yield Finding("warn", f"The weekly clean-up is missing or changed in {scheduler.place()}.", TURN_ON)
    elif noted.refusal:
        message = f"The weekly clean-up waits for an agent to start, because {noted.refusal}"
        yield Finding("warn", message, "Put that right, then run `sla schedule on`.")
    else:
        yield Finding("ok", f"The weekly clean-up runs {wanted.phrase}, started by {started_by(noted)}.")
    unjudged = [each for each in judges(Registry(), noted.variables) if not each["name"] and "error" not in each]
    for each in unjudged if scheduler else ():
        message = f"The weekly clean-up finds no agent's program for {', '.join(each['projects'])}."
        yield Finding("warn", message, "Run `sla schedule on` in a shell that has one, or set review.command.")
    if error := runs.get("error"):
        yield Finding("warn", f"The last weekly clean-up failed. {error}", "Run `sla keeper` to try it by hand.")

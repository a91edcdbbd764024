"""`sla status` and `sla doctor`."""

import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

from sla import agents, proposals
from sla.agents.declarations import Finding
from sla.cli import keeper, profiles, review_status, share, sync
from sla.cli.common import json_option, plural, print_json, problems, reading
from sla.core import config, error_log, spool, turns
from sla.core.errors import DamagedRegistryError, SlaError
from sla.core.projects import Location
from sla.install import doctor as examination
from sla.install import schedule
from sla.install.plan import InstallPlan
from sla.review import status as review_state
from sla.runtime import paths
from sla.store import persona, undo, views
from sla.store.context import SessionContext
from sla.store.store import Store

NOT_ENROLLED = Finding("fail", "This project is not enrolled.", "Run `sla init` here.")


def _wiring(location: Location, agent: str) -> dict[str, Any]:
    try:
        drift = examination.drift(location, agent)
        notes = [finding.message for finding in agents.adapter(agent).diagnose(InstallPlan(location.root).site(agent))]
    except SlaError as error:
        return {"name": agent, "wired": False, "notes": [str(error)]}
    return {"name": agent, "wired": not drift, "notes": notes}


def _report(store: Store) -> dict[str, Any]:
    location, sql = store.location, "SELECT count(*) FROM facts WHERE scope = ? AND score IS NOT NULL"
    last = next((entry for entry, _ in undo.history(store)), None)
    return {
        "enrolled": bool(location.agents),
        "paused": location.is_paused,
        "root": location.root,
        "project": location.project and location.project.id,
        "profile": profiles.status_data(location),
        "global": location.registry.global_agents,
        "learn_into": (location.project and location.project.learn_into) or "repo",
        "agents": [_wiring(location, agent) for agent in location.agents],
        "scopes": [
            {"name": scope.name, "path": scope.root, "facts": store.query(sql, (scope.key,))[0][0]}
            | {"persona_bytes": persona.size(persona.source(scope))}
            for scope in store.scopes
        ],
        "left_out": SessionContext(store).left_out,
        "held": len(proposals.at(location)),
        "team": share.status_data(store),
        "queued_turns": len(turns.turn_files(location.project.id, turns.WAITING)) if location.project else 0,
        "spooled_saves": len(spool.waiting()),
        "last_change": last and {"id": last.id, "time": last.time, "summary": last.summary},
        "last_fault": next(reversed(error_log.recent()), None),
        "problems": [{"path": path, "problem": problem} for path, problem in problems(store)],
        "review": review_state.report(location),
        "schedule": keeper.status_data(),
        "sync": sync.status_data(),
    }


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what is wired, learned and held, and how review fares.

    \b
    Example:
      sla status
    """
    report = _report(reading(quiet=True))
    if as_json:
        print_json(report)
        return
    state = "" if report["enrolled"] else "  (not enrolled: run `sla init`)"
    state += "  (learning is paused: run `sla resume`)" * report["paused"]
    rows = {"Project": [paths.tilde(report["root"]) + state], "Profile": profiles.status_lines(report["profile"])}
    rows |= {"Wired": [], "Learned": []}
    for agent in report["agents"]:
        trouble = "not wired" if not agent["wired"] else "needs attention" if agent["notes"] else ""
        rows["Wired"].append(agents.adapter(agent["name"]).title + (f"  ({trouble}: run `sla doctor`)" * bool(trouble)))
    for scope in report["scopes"]:
        if scope["facts"] or scope["persona_bytes"] or scope["name"] != "team":
            used = f", persona {scope['persona_bytes']:,} of {persona.BUDGET:,} bytes" * bool(scope["persona_bytes"])
            rows["Learned"].append(
                f"{scope['name']}: {plural(scope['facts'], 'fact')}{used}, in {paths.tilde(scope['path'])}"
            )
    if report["left_out"]:
        rows["Learned"].append(f"{plural(report['left_out'], 'fact')} beyond the standing context, brought by recall")
    rows["Held"] = [
        f"{plural(report['held'], 'proposal')} for you to decide: `sla proposals`" if report["held"] else "nothing"
    ]
    rows["Team"] = share.status_lines(report["team"])
    rows["Review"] = review_status.status_lines(report["review"])
    rows["Clean-up"] = keeper.status_lines(report["schedule"])
    rows["Sync"] = sync.status_lines(report["sync"])
    rows["Last"] = [f"{last['time']}  {last['summary']}" for last in [report["last_change"]] if last]
    rows["Problems"] = [f"{paths.tilde(each['path'])}: {each['problem']}" for each in report["problems"]]
    rows["Problems"] += filter(None, [report["last_fault"]])
    for label, lines in rows.items():
        for number, line in enumerate(lines):
            click.echo(click.style(f"{'' if number else label:<10}", bold=True) + line)


def _examine(store: Store) -> list[tuple[str, Finding]]:
    location = store.location
    if location.registry.is_missing and os.path.exists(paths.home("hook")):
        message = f"{location.registry.path} is missing and there is no copy, so no project is enrolled."
        fix = "Set your folder rules again, and run `sla init` in each project, then `sla pause` where it was paused."
        return [("sla", Finding("fail", message, fix))]
    general = [*examination.examine_machine(location), *_examine_store(store)] if location.agents else [NOT_ENROLLED]
    findings = [(agent, finding) for agent in location.agents for finding in examination.examine_agent(location, agent)]
    return findings + [("sla", finding) for finding in general]


def _examine_store(store: Store) -> Iterator[Finding]:
    if store.location.is_paused:
        yield Finding("warn", "Learning is paused in this project.", "Run `sla resume`.")
    yield from profiles.findings(store.location)
    for path, problem in problems(store):
        yield Finding("warn", f"{path}: {problem}.", "Edit that file.")
    for scope in store.scopes:
        if not scope.boundary and views.stray_lines(scope):
            message = f"{scope.index} is generated, and the lines typed into it are not loaded."
            yield Finding("warn", message, "Save each with `sla remember`, then delete it there.")
    for path in proposals.unreadable():
        yield Finding("warn", f"{path} is not a readable proposal.", "Correct or delete that file.")
    try:
        for key in config.SETTINGS:
            config.get(key)
        yield from review_state.findings(store.location)
        yield from schedule.findings()
        yield from sync.findings()
    except SlaError as error:
        yield Finding("fail", str(error))


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Run each hook for real, and say how to fix what is wrong.

    Exits 1 if learning does not work here.

    \b
    Example:
      sla doctor
    """
    try:
        findings = _examine(reading(quiet=True))
    except DamagedRegistryError as error:
        findings = [("sla", Finding("fail", error.cause, error.fix))]
    is_healthy = all(finding.level != "fail" for _, finding in findings)
    if as_json:
        print_json({"ok": is_healthy, "findings": [{"agent": who, **asdict(finding)} for who, finding in findings]})
    for who, finding in [] if as_json else findings:
        level = click.style(f"{finding.level:<6}", fg={"ok": "green", "warn": "yellow", "fail": "red"}[finding.level])
        click.echo(f"{level}{who if who == 'sla' else agents.adapter(who).title}: {finding.message}")
        if finding.fix:
            click.echo(f"      Fix: {finding.fix}")
    sys.exit(0 if is_healthy else 1)

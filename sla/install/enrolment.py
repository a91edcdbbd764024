"""The plans behind `sla init` and `sla uninstall`, and the one for a checkout that an agent enters by itself."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field

from sla import agents
from sla.core import config, error_log
from sla.core.errors import SlaError
from sla.core.projects import Location, Registry
from sla.core.transaction import Transaction
from sla.core.workspace import Workspace
from sla.install import project_split, upgrade
from sla.install.plan import InstallPlan
from sla.install.reconcile import Step
from sla.runtime import ids, paths
from sla.store import scopes, views


@dataclass(frozen=True)
class Enrolment:
    """`dropped` are agents that the user unticked."""

    agents: list[str]
    is_global: bool = False
    learn_into: str | None = None
    settings: dict[str, config.Value] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    is_separate: bool = False
    # Fixed here, so the plan that is shown and the plan that is applied name the same folder.
    new_id: str = field(default_factory=ids.new_id)


def plan_init(workspace: Workspace, folder: str, wanted: Enrolment) -> InstallPlan:
    plan = InstallPlan(workspace, folder)
    registry = plan.registry
    if wanted.is_global:
        registry.global_agents = sorted({*registry.global_agents, *wanted.agents} - {*wanted.dropped})
    else:
        plan.location = registry.locate(folder, for_init=True)
        check_can_enrol(plan.location)
        plan.choose_profile()
        if wanted.is_separate:
            project_split.separate(plan, wanted.new_id)
        project = plan.location.register(wanted.new_id)
        if plan.location.entry:
            plan.location.entry.has_init = True
        project.agents = sorted({*project.agents, *wanted.agents} - {*wanted.dropped})
        project.learn_into = wanted.learn_into or project.learn_into
        plan.mark_repository()
    _date_enrolments(registry)
    plan.wire_launcher()
    _refresh_outdated(plan)
    for agent in wanted.agents:
        plan.check_configs(agent)
        plan.wire_user(agent)
        if not wanted.is_global:
            plan.wire_checkout(agent, by_init=True)
    if wanted.dropped:
        _unwire(plan, wanted.dropped, wanted.is_global)

    plan.create(plan.location.profile.path("SOUL.md"), paths.template("SOUL.md"), "your persona")
    plan.create(paths.home("machine"), ids.new_id() + "\n", "")
    for scope in scopes.at(plan.location):
        if scope.name == "everywhere" or (scope.name == "repo" and not wanted.is_global):
            plan.create(scope.index, views.INDEX_HEADER + "\n", f"an empty index for the {scope.name} scope")
    if changed := {key: value for key, value in wanted.settings.items() if workspace.settings.get(key) != value}:
        plan.steps.append(Step(config.updated(changed), "turn off " + " and ".join(changed)))
    plan.finish()
    plan.plan_skills()
    return plan


def _refresh_outdated(plan: InstallPlan) -> None:
    """After an upgrade, one init serves the agents of every project. Trouble with one of those holds up no other."""
    for agent, written in upgrade.wired_here(plan.record).items():
        with suppress(SlaError):
            if upgrade.is_outdated(written, agents.adapter(agent).user(plan.site(agent))):
                plan.check_configs(agent)
                plan.wire_user(agent)


def _date_enrolments(registry: Registry) -> None:
    now = time.time()
    registry.global_since = {agent: registry.global_since.get(agent, now) for agent in registry.global_agents}
    for project in registry.projects.values():
        project.since = {agent: project.since.get(agent, now) for agent in project.agents}


def check_can_enrol(location: Location) -> None:
    if not location.can_be_project:
        raise SlaError(
            f"{location.root} cannot be a project. Run `sla init` inside one, or `sla init --global` for all."
        )


def plan_uninstall(
    workspace: Workspace, folder: str, named: list[str], *, is_global: bool, everything: bool
) -> InstallPlan:
    plan, leaving = InstallPlan(workspace, folder), named or agents.names()
    if plan.location.agents and not plan.record.files:
        raise SlaError(f"{plan.record.path} is missing. Run `sla init` to find sla's entries again, then uninstall.")
    if is_global or everything:
        plan.registry.global_agents = [agent for agent in plan.registry.global_agents if agent not in leaving]
    for project in plan.registry.projects.values():
        if everything or (project is plan.location.project and not is_global):
            project.agents = [agent for agent in project.agents if agent not in leaving]
            project.learn_into = project.learn_into if project.agents else ""
    _date_enrolments(plan.registry)
    _unwire(plan, leaving, is_global)
    if plan.record.files:
        plan.finish()
        plan.plan_skills()
    return plan


def _unwire(plan: InstallPlan, leaving: list[str], is_global: bool) -> None:
    # An agent that stays for some project may need less at user level without `--global`.
    for owner in plan.record.owners() if is_global else ():
        if (
            owner.agent in leaving
            and owner.layer == "user"
            and owner.folder == str(agents.adapter(owner.agent).folder())
        ):
            plan.wire_user(owner.agent)
    plan.drop_unused()


def visit(txn: Transaction, workspace: Workspace, folder: str, agent: str) -> None:
    """Register a new checkout, remote or project, and wire what needs no consent."""
    plan = InstallPlan(workspace, folder)
    if agent not in plan.location.agents:
        return
    is_new = not plan.location.is_registered()
    project = plan.location.register()
    project.checkouts = {root: wired for root, wired in project.checkouts.items() if os.path.isdir(root)}
    try:
        if project.agents:
            plan.mark_repository()
        # A folder that has just become a repository needs every agent's files kept out of git.
        for name in {agent, *(project.checkouts.get(plan.location.root, {}) if is_new else ())}:
            plan.wire_checkout(name)
        plan.finish()
        plan.apply(txn)
    except SlaError as error:
        error_log.record(workspace.profile, f"wiring {agent} in {folder}", str(error))
        # Noted as wired with nothing, so that no later prompt waits for the same failure.
        location = InstallPlan(workspace, folder).location
        location.register().checkouts.setdefault(location.root, {}).setdefault(agent, {"views": [], "feeds": []})
        txn.commit(location.registry.writes())

"""Builds the plans for `sla init` and `sla uninstall`, and sets up a new checkout when an agent first runs in it."""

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
class InitOptions:
    """What the user chose in `sla init`."""

    agents: list[str]
    is_global: bool = False
    learn_into: str | None = None
    settings: dict[str, config.Value] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)  # The agents that the user unticked.
    is_separate: bool = False
    # The id for a new project is chosen here, so the plan that is shown and the plan that is applied agree.
    new_id: str = field(default_factory=ids.new_id)


def plan_init(workspace: Workspace, folder: str, wanted: InitOptions) -> InstallPlan:
    plan = InstallPlan(workspace, folder)
    registry = plan.registry
    if wanted.is_global:
        registry.global_agents = sorted({*registry.global_agents, *wanted.agents} - {*wanted.dropped})
    else:
        _enrol_project(plan, folder, wanted)
    _update_enrolment_times(registry)
    plan.install_launcher()
    _upgrade_other_agents(plan)
    for agent in wanted.agents:
        plan.check_configs(agent)
        plan.install_for_user(agent)
        if not wanted.is_global:
            plan.install_in_checkout(agent, by_init=True)
    if wanted.dropped:
        _uninstall(plan, wanted.dropped, wanted.is_global)

    plan.create(plan.location.profile.path("SOUL.md"), paths.template("SOUL.md"), "your persona")
    plan.create(paths.home("machine"), ids.new_id() + "\n", "")
    for scope in scopes.at(plan.location):
        if scope.name == "everywhere" or (scope.name == "repo" and not wanted.is_global):
            plan.create(scope.index, views.INDEX_HEADER + "\n", f"an empty index for the {scope.name} scope")
    changed = {key: value for key, value in wanted.settings.items() if workspace.settings.get(key) != value}
    if changed:
        plan.steps.append(Step(config.updated(changed), "turn off " + " and ".join(changed)))
    plan.finish()
    plan.plan_skills()
    return plan


def _enrol_project(plan: InstallPlan, folder: str, wanted: InitOptions) -> None:
    plan.location = plan.registry.locate(folder, for_init=True)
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


def _upgrade_other_agents(plan: InstallPlan) -> None:
    """Upgrades the user-level entries of every installed agent. An agent whose config is broken is skipped."""
    for agent, written in upgrade.user_level_edits(plan.record).items():
        with suppress(SlaError):
            if upgrade.is_outdated(written, agents.adapter(agent).user(plan.site(agent))):
                plan.check_configs(agent)
                plan.install_for_user(agent)


def _update_enrolment_times(registry: Registry) -> None:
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
    plan = InstallPlan(workspace, folder)
    leaving = named or agents.names()
    if plan.location.agents and not plan.record.files:
        raise SlaError(f"{plan.record.path} is missing. Run `sla init` to find sla's entries again, then uninstall.")
    if is_global or everything:
        plan.registry.global_agents = [agent for agent in plan.registry.global_agents if agent not in leaving]
    for project in plan.registry.projects.values():
        if everything or (project is plan.location.project and not is_global):
            project.agents = [agent for agent in project.agents if agent not in leaving]
            if not project.agents:
                project.learn_into = ""
    _update_enrolment_times(plan.registry)
    _uninstall(plan, leaving, is_global)
    if plan.record.files:
        plan.finish()
        plan.plan_skills()
    return plan


def _uninstall(plan: InstallPlan, leaving: list[str], is_global: bool) -> None:
    if is_global:
        # An agent that some project still uses may need fewer user-level entries once it is no longer global.
        for owner in plan.record.owners():
            if owner.agent not in leaving or owner.layer != "user":
                continue
            if owner.folder == str(agents.adapter(owner.agent).folder()):
                plan.install_for_user(owner.agent)
    plan.uninstall_unused()


def visit(txn: Transaction, workspace: Workspace, folder: str, agent: str) -> None:
    """Registers the new checkout, remote or project that an agent runs in, and installs what needs no consent."""
    plan = InstallPlan(workspace, folder)
    if agent not in plan.location.agents:
        return
    is_new = not plan.location.is_registered()
    project = plan.location.register()
    project.checkouts = {root: setups for root, setups in project.checkouts.items() if os.path.isdir(root)}
    try:
        if project.agents:
            plan.mark_repository()
        to_install = {agent}
        if is_new:
            # A folder that has just become a repository needs every agent's files kept out of git.
            to_install.update(project.checkouts.get(plan.location.root, {}))
        for name in to_install:
            plan.install_in_checkout(name)
        plan.finish()
        plan.apply(txn)
    except SlaError as error:
        error_log.record(workspace.profile, f"setting up {agent} in {folder}", str(error))
        # An empty setup is recorded, so that later prompts do not wait for the same failure again.
        location = InstallPlan(workspace, folder).location
        location.register().checkouts.setdefault(location.root, {}).setdefault(agent, {"views": [], "feeds": []})
        txn.commit(location.registry.writes())

"""Splits a repository off from its project, because its git remote has changed or the user has asked for it.

`Registry.locate` already gives such a repository none of the project's memory. This module stores the split, and
removes the project's context files, skills and hook entries from the repository. No fact is moved or deleted.
"""

import os
import shlex

from sla.core import error_log, notices, profiles, transaction
from sla.core.errors import SlaError
from sla.core.project_entry import Project
from sla.core.projects import Location
from sla.core.transaction import Transaction
from sla.core.workspace import Workspace
from sla.install.plan import InstallPlan
from sla.install.reconcile import Step
from sla.runtime import checkout, paths, turns
from sla.runtime.checkout import Checkout
from sla.runtime.paths import Profile
from sla.store import linker, views
from sla.store.store import Store


def settle(txn: Transaction, workspace: Workspace, folder: str) -> None:
    """Updates the stored registry for this folder's project, and splits off repositories whose remote has changed."""
    location = workspace.editable_registry().locate(folder)
    if location.registry.is_recovered:
        txn.commit(location.registry.writes())
        error_log.record(
            workspace.profile, "projects.json", "it was missing or damaged, and was restored whole from its copy"
        )
    leaving = [location.checkout] if location.leaving else []
    project = location.leaving or location.project
    if project:
        for repository in project.strays():
            if repository.git_dir != location.git_dir:
                leaving.append(_with_checkout(repository, project))
    for repository in leaving:
        try:
            _split_if_leaving(txn, workspace, repository)
        except SlaError as error:
            error_log.record(workspace.profile, f"making {repository.root} a project of its own", str(error))
    location = workspace.editable_registry().locate(folder)
    if location.needs_settling() and not location.leaving:
        # A new clone is left to `enrolment.visit`, which also installs into it.
        if location.project and location.project.entry_for(location.checkout):
            location.register()
        txn.commit(location.registry.writes())


def _with_checkout(repository: Checkout, project: Project) -> Checkout:
    """Corrects the root of a repository whose checkout is not the parent of its git directory, as with a bare one."""
    roots = _checkouts_of(repository.git_dir, project)
    if not roots or repository.root in roots:
        return repository
    return Checkout(roots[0], repository.git_dir)


def _split_if_leaving(txn: Transaction, workspace: Workspace, repository: Checkout) -> None:
    location = workspace.registry.locate_checkout(repository)
    old = location.leaving
    if not old:
        return
    _leave_project(txn, workspace.in_profile((location.project or old).profile), repository, old)


def _leave_project(txn: Transaction, workspace: Workspace, repository: Checkout, old: Project) -> None:
    plan = InstallPlan(workspace, repository.root)
    plan.location = plan.registry.locate_checkout(repository)
    _move_to_own_project(plan, plan.registry.projects[old.id])
    plan.finish()
    plan.plan_skills()
    plan.apply(txn)
    if plan.location.project and plan.location.agents:
        views.publish(txn, Store(workspace.registry.locate_checkout(repository)))
    if old.id in plan.registry.projects and old.entry_for(repository):
        notices.post(
            workspace.profile, f"parted-{old.id}-{repository.created}", f"sla: {_explanation(plan.location, old)}"
        )


def separate(plan: InstallPlan, new_id: str) -> None:
    """Plans `sla init --separate`. A repository that is alone in its project keeps it, and later clones cannot join."""
    location = plan.location
    old = location.project
    if not location.git_dir:
        return
    if not old or old.is_only(location.checkout):
        project = location.register(new_id)
        # If a change of remote has already caused the split, other clones of the new remote may still join.
        if not (project.departed or plan.registry.former_project(location.git_dir)):
            project.disowned_remote = location.remote
        return
    location.project = plan.registry.split_off(old, location.checkout, new_id, profiles.from_environment())
    location.leaving = old
    location.project.disowned_remote = location.remote
    plan.choose_profile()
    _move_to_own_project(plan, old)


def _move_to_own_project(plan: InstallPlan, old: Project) -> None:
    """Plans the removal of the plan's repository from `old`, and its setup in its new project if it has one."""
    location = plan.location
    roots = sorted({location.root, *_checkouts_of(location.git_dir, old)})
    installed_agents = {root: list(old.checkouts.get(root, {})) for root in roots}
    by_init = {(owner.agent, owner.folder) for owner in plan.record.owners() if owner.layer == "init"}
    entry = old.entry_for(location.checkout) or old.moved_from(location.checkout)
    old.repositories = [each for each in old.repositories if each is not entry and each.git_dir != location.git_dir]
    if location.git_dir not in old.departed:
        old.departed.append(location.git_dir)
    plan.uninstall_from_repository(old, roots)

    new = location.register() if location.project else None
    if new and location.entry:
        location.entry.has_init = bool(entry and entry.has_init)
        new.departed = [git_dir for git_dir in new.departed if git_dir != location.git_dir]
        for root in roots:
            plan.location = Location(plan.registry, Checkout(root, location.git_dir), new)
            plan.location.entry = location.entry
            for agent in installed_agents[root]:
                if agent in location.picked:
                    plan.install_in_checkout(agent, by_init=agent in new.agents and (agent, root) in by_init)
        plan.location = location
    if new and new.agents:
        plan.mark_repository()
    else:
        plan.steps.append(Step(transaction.put(os.path.join(location.git_dir, checkout.MARKER), None)))
    _move_waiting_turns(plan, old, new, roots)
    if not (old.repositories or old.has_memory()):
        del plan.registry.projects[old.id]  # Nothing is left of it.


def _checkouts_of(git_dir: str, project: Project) -> list[str]:
    roots = []
    for root in linker.roots(project):
        found = checkout.find(root)
        if found and (found.root, found.git_dir) == (root, git_dir):
            roots.append(root)
    return roots


def _move_waiting_turns(plan: InstallPlan, old: Project, new: Project | None, roots: list[str]) -> None:
    """Moves this repository's unreviewed turns to the new project, or deletes them, so `old` learns nothing more."""
    profile = Profile(old.profile)
    for path in turns.turn_files(profile, old.id, turns.WAITING):
        turn = turns.read(profile, path)
        if not turn or turn.get("folder") not in roots:
            continue
        plan.steps.append(Step(transaction.put(path, None)))
        if new:
            turn["project"] = new.id
            state = os.path.basename(os.path.dirname(path))
            plan.steps.append(Step(transaction.put_json(turns.path_of(profile, turn, state), turn)))


def _explanation(location: Location, old: Project) -> str:
    text = f"{paths.tilde(location.root)} and {old.name} have different remotes, so they no longer share a memory."
    if not location.picked:
        text += " Run `sla init` there to give it its own."
    return f"{text} {import_advice(old)}".strip()


def import_advice(old: Project) -> str:
    """Tells the user how to copy the old project's memory, if it has any."""
    if not old.has_memory():
        return ""
    command = shlex.join(["sla", "import", old.folder])
    return f"What was learned so far stays with {old.name}. To copy it, run this in the new project: {command}"

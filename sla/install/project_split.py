"""Takes a repository out of its project: its remote is another by now, or the user has asked for that.

`Registry.locate` gives such a repository none of the project's memory from the first moment. What is left to do here is
to store that, and to take the project's context files, skills and wiring out of it. No fact is moved or deleted.
"""

import os
import shlex

from sla.core import error_log, notices, profiles, transaction
from sla.core.errors import SlaError
from sla.core.projects import Location, Project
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
    """Bring the stored registry in line with the repositories of this folder's project."""
    location = workspace.editable_registry().locate(folder)
    if location.registry.is_recovered:
        txn.commit(location.registry.writes())
        error_log.record(
            workspace.profile, "projects.json", "it was missing or damaged, and was restored whole from its copy"
        )
    leaving = [location.checkout] if location.leaving else []
    project = location.leaving or location.project
    if project:
        leaving += [_with_checkout(found, project) for found in project.strays() if found.git_dir != location.git_dir]
    for found in leaving:
        try:
            _part(txn, workspace, found)
        except SlaError as error:
            error_log.record(workspace.profile, f"making {found.root} a project of its own", str(error))
    location = workspace.editable_registry().locate(folder)
    if location.needs_settling() and not location.leaving:
        # A new clone is left to `enrolment.visit`, which wires it too.
        if location.project and location.project.entry_for(location.checkout):
            location.register()
        txn.commit(location.registry.writes())


def _with_checkout(repository: Checkout, project: Project) -> Checkout:
    """The folder above a git directory is not its checkout if the repository is bare, for example."""
    roots = _checkouts_of(repository.git_dir, project)
    if not roots or repository.root in roots:
        return repository
    return Checkout(roots[0], repository.git_dir)


def _part(txn: Transaction, workspace: Workspace, found: Checkout) -> None:
    location = workspace.registry.locate_checkout(found)
    old = location.leaving
    if not old:
        return
    _leave_project(txn, workspace.in_profile((location.project or old).profile), found, old)


def _leave_project(txn: Transaction, workspace: Workspace, found: Checkout, old: Project) -> None:
    plan = InstallPlan(workspace, found.root)
    plan.location = plan.registry.locate_checkout(found)
    leave(plan, plan.registry.projects[old.id])
    plan.finish()
    plan.plan_skills()
    plan.apply(txn)
    if plan.location.project and plan.location.agents:
        views.publish(txn, Store(workspace.registry.locate_checkout(found)))
    if old.id in plan.registry.projects and old.entry_for(found):
        notices.post(workspace.profile, f"parted-{old.id}-{found.created}", f"sla: {_explanation(plan.location, old)}")


def separate(plan: InstallPlan, new_id: str) -> None:
    """For `sla init --separate`. A repository that has its project to itself keeps it, and shuts out later clones."""
    location, old = plan.location, plan.location.project
    if not location.git_dir:
        return
    if not old or old.is_only(location.checkout):
        project = location.register(new_id)
        # Where a change of remote has made the split already, the new remote's clones and machines still belong.
        if not (project.departed or plan.registry.former_project(location.git_dir)):
            project.disowned_remote = location.remote
        return
    location.project = plan.registry.split_off(old, location.checkout, new_id, profiles.from_environment())
    location.leaving = old
    location.project.disowned_remote = location.remote
    plan.choose_profile()
    leave(plan, old)


def leave(plan: InstallPlan, old: Project) -> None:
    """Move the plan's place from `old` to its own project, if it has one."""
    location = plan.location
    roots = sorted({location.root, *_checkouts_of(location.git_dir, old)})
    wired = {root: list(old.checkouts.get(root, {})) for root in roots}
    by_init = {(owner.agent, owner.folder) for owner in plan.record.owners() if owner.layer == "init"}
    entry = old.entry_for(location.checkout) or old.moved_from(location.checkout)
    old.repositories = [each for each in old.repositories if each is not entry and each.git_dir != location.git_dir]
    if location.git_dir not in old.departed:
        old.departed.append(location.git_dir)
    plan.unwire_repository(old, roots)

    new = location.register() if location.project else None
    if new and location.entry:
        location.entry.has_init = bool(entry and entry.has_init)
        new.departed = [git_dir for git_dir in new.departed if git_dir != location.git_dir]
        for root in roots:
            plan.location = Location(plan.registry, Checkout(root, location.git_dir), new)
            plan.location.entry = location.entry
            for agent in wired[root]:
                if agent in location.picked:
                    plan.wire_checkout(agent, by_init=agent in new.agents and (agent, root) in by_init)
        plan.location = location
    if new and new.agents:
        plan.mark_repository()
    else:
        plan.steps.append(Step(transaction.put(os.path.join(location.git_dir, checkout.MARKER), None)))
    _hand_over_turns(plan, old, new, roots)
    if not (old.repositories or old.has_memory()):
        del plan.registry.projects[old.id]  # It has gone back to the project that it came from.


def _checkouts_of(git_dir: str, project: Project) -> list[str]:
    roots = []
    for root in linker.roots(project):
        found = checkout.find(root)
        if found and (found.root, found.git_dir) == (root, git_dir):
            roots.append(root)
    return roots


def _hand_over_turns(plan: InstallPlan, old: Project, new: Project | None, roots: list[str]) -> None:
    """What was said here and is not reviewed yet must not be learned into the project that it has left."""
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
    if not old.has_memory():
        return ""
    command = shlex.join(["sla", "import", old.folder])
    return f"What was learned so far stays with {old.name}. To copy it, run this in the new project: {command}"

"""Takes a repository out of its project: its remote is another by now, or the user has asked for that.

`Registry.locate` gives such a repository none of the project's memory from the first moment. What is left to do here is
to store that, and to take the project's context files, skills and wiring out of it. No fact is moved or deleted.
"""

import os
import shlex

from sla.core import checkout, error_log, notices, paths, profiles, projects, transaction, turns
from sla.core.checkout import Checkout
from sla.core.errors import SlaError
from sla.core.projects import Place, Project, Registry
from sla.install.plan import Plan
from sla.install.reconcile import Step
from sla.store import linker, views
from sla.store.memory import Memory


def settle(folder: str) -> None:
    """Bring the stored registry in line with the repositories of this folder's project. Hold the lock."""
    place = projects.locate(folder)
    if place.registry.is_recovered:
        transaction.commit(place.registry.writes())
        error_log.record("projects.json", "it was missing or damaged, and was restored whole from its copy")
    leaving = [place.checkout] if place.leaving else []
    project = place.leaving or place.project
    if project:
        leaving += [_with_checkout(found, project) for found in project.strays() if found.git_dir != place.git_dir]
    for found in leaving:
        try:
            _part(found)
        except SlaError as error:
            error_log.record(f"making {found.root} a project of its own", str(error))
    place = projects.locate(folder)
    if place.needs_settling() and not place.leaving:
        # A new clone is left to `enrolment.visit`, which wires it too.
        if place.project and place.project.entry_for(place.checkout):
            place.register()
        transaction.commit(place.registry.writes())


def _with_checkout(repository: Checkout, project: Project) -> Checkout:
    """The folder above a git directory is not its checkout if the repository is bare, for example."""
    roots = _checkouts_of(repository.git_dir, project)
    if not roots or repository.root in roots:
        return repository
    return Checkout(roots[0], repository.git_dir)


def _part(found: Checkout) -> None:
    place = Registry().place_in(found)
    old = place.leaving
    if not old:
        return
    with paths.Visit(place.project.profile if place.project else old.profile):
        plan = Plan(found.root)
        plan.place = plan.registry.place_in(found)
        leave(plan, plan.registry.projects[old.id])
        plan.finish()
        plan.plan_skills()
        plan.apply()
        if plan.place.project and plan.place.agents:
            views.publish(Memory(Registry().place_in(found)))
        if old.id in plan.registry.projects and old.entry_for(found):
            notices.post(f"parted-{old.id}-{found.created}", f"sla: {_explanation(plan.place, old)}")


def separate(plan: Plan, new_id: str) -> None:
    """For `sla init --separate`. A repository that has its project to itself keeps it, and shuts out later clones."""
    place, old = plan.place, plan.place.project
    if not place.git_dir:
        return
    if not old or old.is_only(place.checkout):
        project = place.register(new_id)
        # Where a change of remote has made the split already, the new remote's clones and machines still belong.
        if not (project.departed or plan.registry.former_project(place.git_dir)):
            project.disowned_remote = place.remote
        return
    place.project = plan.registry.split_off(old, place.checkout, new_id, profiles.from_environment())
    place.leaving = old
    place.project.disowned_remote = place.remote
    place.enter()
    leave(plan, old)


def leave(plan: Plan, old: Project) -> None:
    """Move the plan's place from `old` to its own project, if it has one."""
    place = plan.place
    roots = sorted({place.root, *_checkouts_of(place.git_dir, old)})
    wired = {root: list(old.checkouts.get(root, {})) for root in roots}
    by_init = {(owner.agent, owner.folder) for owner in plan.record.owners() if owner.layer == "init"}
    entry = old.entry_for(place.checkout) or old.moved_from(place.checkout)
    old.repositories = [each for each in old.repositories if each is not entry and each.git_dir != place.git_dir]
    if place.git_dir not in old.departed:
        old.departed.append(place.git_dir)
    plan.unwire_repository(old, roots)

    new = place.register() if place.project else None
    if new and place.entry:
        place.entry.has_init = bool(entry and entry.has_init)
        new.departed = [git_dir for git_dir in new.departed if git_dir != place.git_dir]
        for root in roots:
            plan.place = Place(plan.registry, Checkout(root, place.git_dir), new)
            plan.place.entry = place.entry
            for agent in wired[root]:
                if agent in place.picked:
                    plan.wire_checkout(agent, by_init=agent in new.agents and (agent, root) in by_init)
        plan.place = place
    if new and new.agents:
        plan.mark_repository()
    else:
        plan.steps.append(Step(transaction.put(os.path.join(place.git_dir, checkout.MARKER), None)))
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


def _hand_over_turns(plan: Plan, old: Project, new: Project | None, roots: list[str]) -> None:
    """What was said here and is not reviewed yet must not be learned into the project that it has left."""
    with paths.Visit(old.profile):
        for path in turns.turn_files(old.id, turns.WAITING):
            turn = turns.read(path)
            if not turn or turn.get("folder") not in roots:
                continue
            plan.steps.append(Step(transaction.put(path, None)))
            if new:
                turn["project"] = new.id
                state = os.path.basename(os.path.dirname(path))
                plan.steps.append(Step(transaction.put_json(turns.path_of(turn, state), turn)))


def _explanation(place: Place, old: Project) -> str:
    text = f"{paths.tilde(place.root)} and {old.name} have different remotes, so they no longer share a memory."
    if not place.picked:
        text += " Run `sla init` there to give it its own."
    return f"{text} {import_advice(old)}".strip()


def import_advice(old: Project) -> str:
    if not old.has_memory():
        return ""
    command = shlex.join(["sla", "import", old.folder])
    return f"What was learned so far stays with {old.name}. To copy it, run this in the new project: {command}"

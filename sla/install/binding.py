"""Creates profiles, moves a project to one, and sets which profile applies to folders that are not bound."""

import os
import time
from dataclasses import dataclass

from sla import agents
from sla.core import feeds, profiles, transaction
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.transaction import Transaction
from sla.core.workspace import Workspace
from sla.install import project_split
from sla.install.plan import InstallPlan
from sla.learn.drain import drain
from sla.runtime import checkout, files, paths, turns
from sla.runtime.paths import Profile
from sla.store import scopes, views
from sla.store.store import Store


@dataclass(frozen=True)
class LeftBehind:
    """What stays in the profile that a project has left. `folder` is its `repo` scope there."""

    profile: str
    folder: str
    facts: int
    turns: int


def create(workspace: Workspace) -> None:
    """Make the workspace's profile, which must not exist yet."""
    name = workspace.profile.name
    with transaction.begin(workspace) as txn:
        # Names that differ only in case are refused, because the home may be copied to a disk that ignores case.
        if name in [paths.DEFAULT_PROFILE, *map(str.lower, files.names(paths.home("profiles")))]:
            raise SlaError(f"There is a profile {name} already. `sla profile use {name}` picks it.")
        txn.commit(_initial_files(workspace.nowhere()))
        _relink_skills(txn, workspace)


def _initial_files(location: Location) -> list[transaction.Write]:
    wanted = {scope.index: views.INDEX_HEADER + "\n" for scope in scopes.at(location) if not scope.is_team}
    if not os.path.isdir(location.profile.path("memory")):
        wanted[location.profile.path("SOUL.md")] = paths.template("SOUL.md")
    return [transaction.put(path, text) for path, text in wanted.items() if not os.path.lexists(path)]


def _relink_skills(txn: Transaction, workspace: Workspace) -> None:
    """Takes skills out of the home folders, which all profiles see, and out of checkouts that changed profile."""
    plan = InstallPlan(workspace, paths.user_home())
    plan.plan_skills()
    plan.apply(txn)


def bind(workspace: Workspace, folder: str, name: str) -> LeftBehind | None:
    """Move the folder's project into that profile. Hold the model lock, so that no review is under way."""
    with transaction.begin(workspace) as txn:
        project_split.settle(txn, workspace, folder)
        project = workspace.locate(folder).project
        old_workspace = workspace.in_profile(project.profile if project else name)
        return _rebind(txn, old_workspace, folder, name)


def _rebind(txn: Transaction, workspace: Workspace, folder: str, name: str) -> LeftBehind | None:
    drain(txn, workspace, folder)  # Pending saves belong to the old profile.
    location = workspace.editable_registry().locate(folder)
    project = location.register()
    left = _leave_profile(location) if project.profile != name else None
    chats = _latest_chats(location) if left else []
    project.profile = name
    location.registry.switch_profile(name)
    _enter_profile(txn, location, chats)
    return left


def _enter_profile(txn: Transaction, location: Location, stray_chats: list[str]) -> None:
    """Store the new binding, and prepare the new profile for the project."""
    writes = location.registry.writes()
    if location.agents:
        writes += _initial_files(location)
    txn.commit(writes)
    for chat in stray_chats:
        profiles.note_stray(location.profile, chat)
    _resume_turns(location.profile, location.register().id)
    _relink_skills(txn, location.workspace)
    if location.agents:
        views.publish(txn, Store(location))


def _leave_profile(location: Location) -> LeftBehind | None:
    """Sets the project's unreviewed turns aside. Returns None if the project was never used in this profile."""
    project = location.register()
    own = scopes.at(location)[0]
    if not location.agents and not os.path.isdir(own.root):
        return None
    project.earlier.append((project.profile, time.time()))
    waiting = turns.turn_files(location.profile, project.id, turns.WAITING)
    turns.move(location.profile, waiting, turns.ASIDE)
    facts = [fact for fact in Store(location).facts() if (fact.private_copy or fact).scope.name == "repo"]
    return LeftBehind(project.profile, own.root, len(facts), len(waiting))


def _latest_chats(location: Location) -> list[str]:
    """The latest conversation of each agent without hooks, which cannot tell later in which profile it began."""
    chats = []
    for _, agent, feed in feeds.of(location):
        if feed["kind"] == "history" and os.path.isfile(feed["path"]):
            chats.append(agents.transcript_reader(agent).latest_conversation(feed))
    return [chat for chat in chats if not profiles.is_stray(location.profile, chat)]


def _resume_turns(profile: Profile, project: str) -> None:
    """Queues the turns that were set aside when the project left this profile, but not those whose review failed."""
    for path in turns.turn_files(profile, project, [turns.ASIDE]):
        turn = turns.read(profile, path)
        if turn and not turn.get("failures"):
            turns.move(profile, [path], turns.DUE)


def set_default(workspace: Workspace, name: str) -> None:
    with transaction.begin(workspace) as txn:
        registry = workspace.editable_registry()
        registry.default_profile = name
        txn.commit(registry.writes())


def rule_folder(given: str) -> str:
    """Checks the folder that the user gave for a profile rule, and returns its real path. It need not exist yet."""
    folder = os.path.realpath(os.path.expanduser(given))
    if not given or (os.path.lexists(folder) and not os.path.isdir(folder)):
        raise SlaError(f"{given!r} is not a folder. Name the one that holds the projects, such as ~/work.")
    around = checkout.find(folder)
    if around and around.root != folder:
        raise SlaError(f"{folder} is inside the repository {around.root}, which is one project. Name that folder.")
    return folder


def set_rules(workspace: Workspace, folders: list[str], name: str) -> None:
    """Makes this the profile of new projects in these folders."""
    with transaction.begin(workspace) as txn:
        registry = workspace.editable_registry()
        registry.folder_rules |= dict.fromkeys(folders, name)
        txn.commit(registry.writes())


def remove_rules(workspace: Workspace, folders: list[str], name: str) -> None:
    with transaction.begin(workspace) as txn:
        registry = workspace.editable_registry()
        for folder in folders:
            if registry.folder_rules.pop(folder, None) != name:
                raise SlaError(f"No rule gives {folder} to {name}. `sla profile list` shows the rules.")
        txn.commit(registry.writes())

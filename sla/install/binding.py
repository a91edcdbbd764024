"""Makes profiles, binds a project to one, and sets the default for folders that are not bound."""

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
        # Even where the file system would allow both, a home that is copied must not turn two profiles into one.
        if name in [paths.DEFAULT_PROFILE, *map(str.lower, files.names(paths.home("profiles")))]:
            raise SlaError(f"There is a profile {name} already. `sla profile use {name}` picks it.")
        txn.commit(_first_files(workspace.nowhere()))
        _move_skills(txn, workspace)


def _first_files(location: Location) -> list[transaction.Write]:
    wanted = {scope.index: views.INDEX_HEADER + "\n" for scope in scopes.at(location) if not scope.boundary}
    if not os.path.isdir(location.profile.path("memory")):
        wanted[location.profile.path("SOUL.md")] = paths.template("SOUL.md")
    return [transaction.put(path, text) for path, text in wanted.items() if not os.path.lexists(path)]


def _move_skills(txn: Transaction, workspace: Workspace) -> None:
    """Out of the home folders, which every profile's projects see, and out of checkouts that have changed profile."""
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
    drain(txn, workspace, folder)  # What was said so far belongs to the profile that it was said in.
    location = workspace.editable_registry().locate(folder)
    project = location.register()
    left = _leave(location) if project.profile != name else None
    chats = _latest_chats(location) if left else []
    project.profile = name
    location.registry.switch_profile(name)
    _settle_in(txn, location, chats)
    return left


def _settle_in(txn: Transaction, location: Location, stray_chats: list[str]) -> None:
    """Store the new binding, and prepare the new profile for the project."""
    txn.commit([*location.registry.writes(), *(_first_files(location) if location.agents else [])])
    for chat in stray_chats:
        profiles.note_stray(location.profile, chat)
    _resume_turns(location.profile, location.register().id)
    _move_skills(txn, location.workspace)
    if location.agents:
        views.publish(txn, Store(location))


def _leave(location: Location) -> LeftBehind | None:
    project, own = location.register(), scopes.at(location)[0]
    if not (location.agents or os.path.isdir(own.root)):
        return None  # It was never used there.
    project.earlier.append((project.profile, time.time()))
    waiting = turns.turn_files(location.profile, project.id, turns.WAITING)
    turns.move(location.profile, waiting, turns.ASIDE)
    facts = [fact for fact in Store(location).facts() if (fact.reserve or fact).scope.name == "repo"]
    return LeftBehind(project.profile, own.root, len(facts), len(waiting))


def _latest_chats(location: Location) -> list[str]:
    """Those of this profile. An agent without hooks cannot say later where its conversation began."""
    chats = []
    for _, agent, feed in feeds.of(location):
        if feed["kind"] == "history" and os.path.isfile(feed["path"]):
            chats.append(agents.transcript_reader(agent).latest_conversation(feed))
    return [chat for chat in chats if not profiles.is_stray(location.profile, chat)]


def _resume_turns(profile: Profile, project: str) -> None:
    """Those that were set aside when the project left this profile, and not because their review failed."""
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
    """It need not exist yet."""
    folder = os.path.realpath(os.path.expanduser(given))
    if not given or (os.path.lexists(folder) and not os.path.isdir(folder)):
        raise SlaError(f"{given!r} is not a folder. Name the one that holds the projects, such as ~/work.")
    if (around := checkout.find(folder)) and around.root != folder:
        raise SlaError(f"{folder} is inside the repository {around.root}, which is one project. Name that folder.")
    return folder


def set_rules(workspace: Workspace, folders: list[str], name: str) -> None:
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

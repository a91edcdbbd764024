"""Makes profiles, binds a project to one, and sets the default for folders that are not bound."""

import os
import time
from dataclasses import dataclass

from sla import agents
from sla.core import feeds, profiles, projects, transaction, turns
from sla.core.errors import SlaError
from sla.core.projects import Location, Registry
from sla.core.transaction import Transaction
from sla.install import project_split
from sla.install.plan import InstallPlan
from sla.learn.drain import drain
from sla.runtime import checkout, files, paths
from sla.store import scopes, views
from sla.store.store import Store


@dataclass(frozen=True)
class LeftBehind:
    """What stays in the profile that a project has left. `folder` is its `repo` scope there."""

    profile: str
    folder: str
    facts: int
    turns: int


def create(name: str) -> None:
    """Leaves the process in the new profile."""
    paths.enter(name)
    with transaction.begin() as txn:
        # Even where the file system would allow both, a home that is copied must not turn two profiles into one.
        if name in [paths.DEFAULT_PROFILE, *map(str.lower, files.names(paths.home("profiles")))]:
            raise SlaError(f"There is a profile {name} already. `sla profile use {name}` picks it.")
        txn.commit(_first_files(projects.nowhere()))
        _move_skills(txn)


def _first_files(location: Location) -> list[transaction.Write]:
    wanted = {scope.index: views.INDEX_HEADER + "\n" for scope in scopes.at(location) if not scope.boundary}
    if not os.path.isdir(paths.profile("memory")):
        wanted[paths.profile("SOUL.md")] = paths.template("SOUL.md")
    return [transaction.put(path, text) for path, text in wanted.items() if not os.path.lexists(path)]


def _move_skills(txn: Transaction) -> None:
    """Out of the home folders, which every profile's projects see, and out of checkouts that have changed profile."""
    plan = InstallPlan(paths.user_home())
    plan.plan_skills()
    plan.apply(txn)


def bind(folder: str, name: str) -> LeftBehind | None:
    """Call this inside `asking.alone`, so that no review is under way. Leaves the process in that profile."""
    with transaction.begin() as txn:
        project_split.settle(txn, folder)
        location = projects.locate(folder)
        paths.enter(location.project.profile if location.project else name)
        drain(txn, folder)  # What was said so far belongs to the profile that it was said in.
        location = projects.locate(folder)
        project = location.register()
        left = _leave(location) if project.profile != name else None
        chats = _latest_chats(location) if left else []
        project.profile = name
        paths.enter(name)
        txn.commit([*location.registry.writes(), *(_first_files(location) if location.agents else [])])
        for chat in chats:
            profiles.note_stray(chat)
        _resume_turns(project.id)
        _move_skills(txn)
        if location.agents:
            views.publish(txn, Store(location))
    return left


def _leave(location: Location) -> LeftBehind | None:
    project, own = location.register(), scopes.at(location)[0]
    if not (location.agents or os.path.isdir(own.root)):
        return None  # It was never used there.
    project.earlier.append((project.profile, time.time()))
    waiting = turns.turn_files(project.id, turns.WAITING)
    turns.move(waiting, turns.ASIDE)
    facts = [fact for fact in Store(location).facts() if (fact.reserve or fact).scope.name == "repo"]
    return LeftBehind(project.profile, own.root, len(facts), len(waiting))


def _latest_chats(location: Location) -> list[str]:
    """Those of this profile. An agent without hooks cannot say later where its conversation began."""
    chats = []
    for _, agent, feed in feeds.of(location):
        if feed["kind"] == "history" and os.path.isfile(feed["path"]):
            chats.append(agents.transcript_reader(agent).latest_conversation(feed))
    return [chat for chat in chats if not profiles.is_stray(chat)]


def _resume_turns(project: str) -> None:
    """Those that were set aside when the project left this profile, and not because their review failed."""
    for path in turns.turn_files(project, [turns.ASIDE]):
        turn = turns.read(path)
        if turn and not turn.get("failures"):
            turns.move([path], turns.DUE)


def set_default(name: str) -> None:
    paths.enter(name)
    with transaction.begin() as txn:
        registry = Registry()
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


def set_rules(folders: list[str], name: str) -> None:
    paths.enter(name)
    with transaction.begin() as txn:
        registry = Registry()
        registry.folder_rules |= dict.fromkeys(folders, name)
        txn.commit(registry.writes())


def remove_rules(folders: list[str], name: str) -> None:
    paths.enter(paths.DEFAULT_PROFILE)
    with transaction.begin() as txn:
        registry = Registry()
        for folder in folders:
            if registry.folder_rules.pop(folder, None) != name:
                raise SlaError(f"No rule gives {folder} to {name}. `sla profile list` shows the rules.")
        txn.commit(registry.writes())

"""Groups the projects that one model may read together.

A project's text goes only to an agent that was picked for it, or to the runner that the user names in the settings.
"""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sla.core.errors import SlaError
from sla.core.projects import Location, Registry
from sla.core.workspace import Workspace
from sla.llm import selection
from sla.llm.runner import Runner
from sla.runtime import paths
from sla.store.store import Store

Locations = dict[str, Location]


@dataclass(frozen=True)
class ProjectGroup:
    """Projects that one model may see together."""

    locations: Locations
    runner: Runner

    @property
    def first(self) -> Location:
        return next(iter(self.locations.values()))

    def store(self, project: str = "") -> Store:
        """Returns a store to commit through, preferably this project's.

        A commit refreshes the files in the store's checkout, so a project whose checkout is missing is passed over.
        """
        for id in sorted(self.locations, key=lambda id: id != project):
            if os.path.isdir(self.locations[id].root):
                return Store(self.locations[id])
        return Store(self.first.workspace.locate(paths.home()))

    def may_see(self, projects: Iterable[str]) -> bool:
        return all(id in self.locations for id in projects)


def is_readable(location: Location) -> bool:
    return bool(location.agents) and not location.is_paused and location.register().profile == location.profile.name


def still_readable(workspace: Workspace, roots: dict[str, str]) -> Locations:
    """Takes each project's folder by id, and returns the projects that the user has not paused or removed since."""
    found = {id: workspace.registry.location_of(id, root) for id, root in roots.items()}
    return {id: location for id, location in found.items() if location and is_readable(location)}


def runner_for(workspace: Workspace, locations: Iterable[Location], preferred: str = "") -> Runner:
    """Returns a runner that may read all of these projects: the `preferred` agent, if it is installed."""
    locations = list(locations)
    shared = sorted(set.intersection(*(set(location.agents) for location in locations)))
    runner = selection.runner_for(workspace, shared, locations, preferred=preferred)
    if not runner:
        raise SlaError("No program of an agent picked for it is on the PATH. Install one, or set review.command.")
    return runner


def has_named_runner(workspace: Workspace) -> bool:
    return any(str(workspace.settings.get(f"review.{key}")).strip() for key in ("command", "agent"))


def divide(workspace: Workspace, locations: Locations) -> list[list[str]]:
    """Splits the projects into groups that share an agent, starting with the installed agent that covers the most."""
    if has_named_runner(workspace):
        return [list(locations)] if locations else []
    groups = []
    left = dict(locations)
    while left:
        counts = Counter(agent for location in left.values() for agent in location.agents)
        reach = {agent: (selection.is_installed(agent), count) for agent, count in counts.items()}
        widest = sorted(agent for agent in reach if reach[agent] == max(reach.values()))
        agent = selection.best(workspace, widest, list(left.values()))
        group = [id for id, location in left.items() if agent in location.agents]
        groups.append(group)
        for id in group:
            del left[id]
    return groups


def names_of(registry: Registry, more: Locations | None = None) -> dict[str, str]:
    """Returns each project's name by id. Projects with the same name get their id appended."""
    names = {id: each.name for id, each in registry.in_profile.items()}
    names |= {id: location.register().name for id, location in (more or {}).items()}
    counts = Counter(names.values())
    return {id: name if counts[name] == 1 else f"{name}-{id}" for id, name in names.items()}


def project_called(given: str, registry: Registry) -> str:
    """Returns the id of the project that has this id, name or folder."""
    names = names_of(registry)
    for id, name in names.items():
        if given in (id, name):
            return id
    folder = os.path.expanduser(given)
    if os.path.isdir(folder):
        location = registry.workspace.locate(folder)
        if location.agents and location.register().profile == registry.workspace.profile.name:
            return location.register().id
    raise SlaError(f"{given!r} is no enrolled project. Give its folder, or one of: {', '.join(names.values())}.")

"""Whose text may go to which model: only to an agent picked for its project, or to a reviewer that the user names."""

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

    def store(self, workspace: Workspace, project: str = "") -> Store:
        """For applying a change, which refreshes a checkout's files and so must not be given one that is absent."""
        locations = sorted(self.locations.items(), key=lambda pair: pair[0] != project)
        return Store(
            next((location for _, location in locations if os.path.isdir(location.root)), None)
            or workspace.locate(paths.home())
        )

    def may_see(self, projects: Iterable[str]) -> bool:
        return all(id in self.locations for id in projects)


def is_open(location: Location) -> bool:
    return bool(location.agents) and not location.is_paused and location.register().profile == location.profile.name


def reopened(workspace: Workspace, roots: dict[str, str]) -> Locations:
    """Those of these projects that may still be read."""
    found = {id: workspace.registry.location_of(id, root) for id, root in roots.items()}
    return {id: location for id, location in found.items() if location and is_open(location)}


def runner_for(workspace: Workspace, locations: Iterable[Location], preferred: str = "") -> Runner:
    """An agent reads its own conversations, unless its program is missing."""
    locations = list(locations)
    shared = sorted(set.intersection(*(set(location.agents) for location in locations)))
    if not (runner := selection.runner_for(workspace, shared, locations, preferred=preferred)):
        raise SlaError("No program of an agent picked for it is on the PATH. Install one, or set review.command.")
    return runner


def is_named(workspace: Workspace) -> bool:
    return any(str(workspace.settings.get(f"review.{key}")).strip() for key in ("command", "agent"))


def divide(workspace: Workspace, locations: Locations) -> list[list[str]]:
    """As few circles as a greedy choice gives. One, if the user has named a reviewer."""
    if is_named(workspace):
        return [list(locations)] if locations else []
    left, circles = dict(locations), []
    while counts := Counter(agent for location in left.values() for agent in location.agents):
        reach = {agent: (selection.is_installed(agent), count) for agent, count in counts.items()}
        widest = sorted(agent for agent in reach if reach[agent] == max(reach.values()))
        agent = selection.best(workspace, widest, list(left.values()))
        circles.append([id for id, location in left.items() if agent in location.agents])
        left = {id: location for id, location in left.items() if id not in circles[-1]}
    return circles


def names_of(registry: Registry, more: Locations | None = None) -> dict[str, str]:
    """By id. Two projects of one name get their ids as well."""
    names = {id: each.name for id, each in registry.in_profile.items()}
    names |= {id: location.register().name for id, location in (more or {}).items()}
    counts = Counter(names.values())
    return {id: name if counts[name] == 1 else f"{name}-{id}" for id, name in names.items()}


def project_called(given: str, registry: Registry) -> str:
    """The id of the project with this id or name, or in this folder."""
    names = names_of(registry)
    found = [id for id, name in names.items() if given in (id, name)]
    if not found and os.path.isdir(folder := os.path.expanduser(given)):
        location = registry.workspace.locate(folder)
        found = (
            [location.register().id]
            if location.agents and location.register().profile == registry.workspace.profile.name
            else []
        )
    if not found:
        raise SlaError(f"{given!r} is no enrolled project. Give its folder, or one of: {', '.join(names.values())}.")
    return found[0]

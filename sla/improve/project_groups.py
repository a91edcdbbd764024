"""Whose text may go to which model: only to an agent picked for its project, or to a reviewer that the user names."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sla.core import config, paths
from sla.core.errors import SlaError
from sla.core.projects import Place, Registry, locate
from sla.llm import selection
from sla.llm.runner import Runner
from sla.store.memory import Memory

Places = dict[str, Place]


@dataclass(frozen=True)
class Circle:
    """Projects that one model may see together."""

    places: Places
    runner: Runner

    @property
    def first(self) -> Place:
        return next(iter(self.places.values()))

    def memory(self, project: str = "") -> Memory:
        """For applying a change, which refreshes a checkout's files and so must not be given one that is absent."""
        places = sorted(self.places.items(), key=lambda pair: pair[0] != project)
        return Memory(next((place for _, place in places if os.path.isdir(place.root)), None) or locate(paths.home()))

    def may_see(self, projects: Iterable[str]) -> bool:
        return all(id in self.places for id in projects)


def is_open(place: Place) -> bool:
    return bool(place.agents) and not place.is_paused and place.register().profile == paths.profile_name()


def reopened(roots: dict[str, str]) -> Places:
    """Those of these projects that may still be read."""
    found = {id: Registry().place_of(id, root) for id, root in roots.items()}
    return {id: place for id, place in found.items() if place and is_open(place)}


def runner_for(places: Iterable[Place], preferred: str = "") -> Runner:
    """An agent reads its own conversations, unless its program is missing."""
    places = list(places)
    shared = sorted(set.intersection(*(set(place.agents) for place in places)))
    if not (runner := selection.runner_for(shared, places, preferred=preferred)):
        raise SlaError("No program of an agent picked for it is on the PATH. Install one, or set review.command.")
    return runner


def is_named() -> bool:
    return any(str(config.get(f"review.{key}")).strip() for key in ("command", "agent"))


def divide(places: Places) -> list[list[str]]:
    """As few circles as a greedy choice gives. One, if the user has named a reviewer."""
    if is_named():
        return [list(places)] if places else []
    left, circles = dict(places), []
    while counts := Counter(agent for place in left.values() for agent in place.agents):
        reach = {agent: (selection.is_found(agent), count) for agent, count in counts.items()}
        widest = sorted(agent for agent in reach if reach[agent] == max(reach.values()))
        agent = selection.best(widest, list(left.values()))
        circles.append([id for id, place in left.items() if agent in place.agents])
        left = {id: place for id, place in left.items() if id not in circles[-1]}
    return circles


def names_of(registry: Registry, more: Places | None = None) -> dict[str, str]:
    """By id. Two projects of one name get their ids as well."""
    names = {id: each.name for id, each in registry.in_profile.items()}
    names |= {id: place.register().name for id, place in (more or {}).items()}
    counts = Counter(names.values())
    return {id: name if counts[name] == 1 else f"{name}-{id}" for id, name in names.items()}


def project_called(given: str, registry: Registry) -> str:
    """The id of the project with this id or name, or in this folder."""
    names = names_of(registry)
    found = [id for id, name in names.items() if given in (id, name)]
    if not found and os.path.isdir(folder := os.path.expanduser(given)):
        place = Registry().locate(folder)
        found = [place.register().id] if place.agents and place.register().profile == paths.profile_name() else []
    if not found:
        raise SlaError(f"{given!r} is no enrolled project. Give its folder, or one of: {', '.join(names.values())}.")
    return found[0]

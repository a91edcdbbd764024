"""What one run looks at: each project's facts with their evidence, and those of the `everywhere` scope."""

import os
from dataclasses import dataclass, field
from functools import cached_property

from sla.core.projects import NO_PROJECT, Location
from sla.core.workspace import Workspace
from sla.keeper.evidence import Examination, FactChecker, examine_without_project
from sla.runtime import ids, paths
from sla.store.facts import Fact
from sla.store.scopes import Scope
from sla.store.store import Store


@dataclass
class FactSet:
    """A project's `repo` and `team` scopes, or with no `survey`, the `everywhere` scope."""

    store: Store
    survey: FactChecker | None
    picked: list[str]
    facts: list[Fact] = field(default_factory=list)
    examinations: dict[str, Examination] = field(default_factory=dict)

    def __post_init__(self) -> None:
        keys = {scope.key for scope in self.scopes}
        by_id = {fact.id: fact for fact in self.store.facts()}
        self.facts = [fact for fact in by_id.values() if fact.scope.key in keys]
        self.examinations = self.examine(self.facts)

    def examine(self, facts: list[Fact]) -> dict[str, Examination]:
        return self.survey.examine(facts) if self.survey else examine_without_project(facts)

    @property
    def location(self) -> Location:
        return self.store.location

    @property
    def scopes(self) -> list[Scope]:
        return [scope for scope in self.store.scopes if (scope.name == "everywhere") == (self.survey is None)]

    @property
    def id(self) -> str:
        return self.location.register().id if self.survey else "everywhere"

    @property
    def name(self) -> str:
        return self.location.register().name if self.survey else "everywhere"

    @cached_property
    def by_id(self) -> dict[str, Fact]:
        return {fact.id: fact for fact in self.facts}


def wording(fact: Fact) -> str:
    """Changes when the fact says something else."""
    return ids.digest("\n".join([fact.text, fact.why, fact.how, *fact.paths]))


def enrolled(workspace: Workspace) -> list[Location]:
    registry = workspace.registry
    locations = (registry.location_of(id) for id in registry.projects if id != NO_PROJECT)
    return [location for location in locations if location and location.agents]


def gather(locations: list[Location], here: Location) -> tuple[list[FactSet], list[dict[str, str]]]:
    """The fact sets, with `everywhere` last, and the projects that were skipped."""
    fact_sets, skipped = [], []
    for location in locations:
        project = location.register()
        roots = [
            root
            for root in dict.fromkeys([location.root, *project.checkouts])
            if _belongs(here.workspace, root, project.id)
        ]
        main = os.path.dirname(location.git_dir)
        survey = None if location.is_paused else FactChecker.of(sorted(roots, key=lambda root: root != main))
        if survey:
            fact_sets.append(FactSet(Store(location), survey, location.agents))
        else:
            reason = (
                "learning is paused" if location.is_paused else f"{paths.tilde(location.root)} is absent or unmounted"
            )
            skipped.append({"project": project.name, "reason": reason})
    picked = list(dict.fromkeys([*(agent for location in locations for agent in location.agents), *here.agents]))
    return [*fact_sets, FactSet(Store(here), None, picked)], skipped


def _belongs(workspace: Workspace, root: str, project: str) -> bool:
    """Another repository may have been cloned to the same path since."""
    return os.path.isdir(root) and workspace.locate(root).register().id == project

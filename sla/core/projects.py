"""Which projects sla knows, which agents were picked for them, and which project a folder belongs to."""

from __future__ import annotations

import os

from sla.core import checkout, fastjson, files, ids, paths, profiles
from sla.core.checkout import Checkout
from sla.core.errors import SlaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.core.transaction import Write

# In the git directory. It holds the project's id, so a repository that is moved keeps its memory.
MARKER = "sla-project"
# Stands in for a project when an agent runs in the home folder under `--global`. It has no memory of its own.
NO_PROJECT = "none"


class Project:
    def __init__(self, id: str, stored: dict[str, Any]) -> None:
        self.id = id
        self.name: str = stored.get("name", "")
        self.profile: str = stored.get("profile", paths.DEFAULT_PROFILE)
        # The profiles that it was bound to before, oldest first, each with the time until which, in seconds.
        self.earlier: list[tuple[str, float]] = [(name, float(until)) for name, until in stored.get("earlier", [])]
        if profiles.objection_to(self.profile):
            raise ValueError("not a profile's name")
        self.aliases: list[str] = stored.get("aliases", [])
        self.agents: list[str] = stored.get("agents", [])
        # When each agent was picked, in seconds. What it said before is reviewed only on request.
        self.since: dict[str, float] = stored.get("since", {})
        self.learn_into: str = stored.get("learn_into", "")
        # When learning was paused and resumed, in seconds. A pause that still lasts has no end.
        self.pauses: list[list[float]] = stored.get("pauses", [])
        # For each checkout and each agent wired there: {"views": [...], "feeds": [...], "reads": [...]}.
        self.checkouts: dict[str, dict[str, dict[str, Any]]] = stored.get("checkouts", {})

    @property
    def is_in_profile(self) -> bool:
        """What stands in for the home folder is bound to none, and so is in each."""
        return self.id == NO_PROJECT or self.profile == paths.profile_name()

    def profiles_between(self, earliest: float, latest: float) -> set[str]:
        found, since = set(), float("-inf")
        for name, until in [*self.earlier, (self.profile, float("inf"))]:
            if since <= latest and earliest < until:
                found.add(name)
            since = until
        return found

    @property
    def git_dirs(self) -> list[str]:
        return [alias[4:] for alias in self.aliases if alias.startswith("git:")]


class Registry:
    def __init__(self) -> None:
        self.path = paths.home("projects.json")
        try:
            stored = fastjson.loads(files.read_text(self.path) or "{}")
            self.global_agents: list[str] = stored.get("global_agents", [])
            self.global_since: dict[str, float] = stored.get("global_since", {})
            self.projects = {id: Project(id, project) for id, project in stored.get("projects", {}).items()}
            # For folders that are not bound yet: a profile for each folder that has a rule, and one for all others.
            self.folder_rules: dict[str, str] = stored.get("folder_rules", {})
            self.default_profile: str = stored.get("default_profile", paths.DEFAULT_PROFILE)
            if any(map(profiles.objection_to, [self.default_profile, *self.folder_rules.values()])):
                raise ValueError("not a profile's name")
        except (ValueError, AttributeError, TypeError) as error:
            advice = "Restore it, or delete it and run `sla init` in each project: your memory is not in that file."
            raise SlaError(f"{self.path} is damaged. {advice}") from error

    @property
    def in_profile(self) -> dict[str, Project]:
        """The projects of the profile that this process works in."""
        return {id: project for id, project in self.projects.items() if project.is_in_profile}

    def to_json(self) -> dict[str, Any]:
        projects = {id: {k: v for k, v in vars(project).items() if k != "id"} for id, project in self.projects.items()}
        return {key: value for key, value in vars(self).items() if key != "path"} | {"projects": projects}

    def stored(self) -> Write:
        from sla.core import transaction  # The hook only reads.

        return transaction.put_json(self.path, self.to_json())

    def picked_for(self, id: str) -> list[str]:
        """The agents that may get what was said in this project."""
        return [*self.global_agents, *(self.projects[id].agents if id in self.projects else ())]

    def has_enrolled(self, *, in_profile: bool = False) -> bool:
        among = self.in_profile if in_profile else self.projects
        return bool(self.global_agents) or any(project.agents for project in among.values())

    def rule_for(self, *folders: str) -> str:
        """The deepest folder with a rule that holds the first of these, or else the next."""
        for folder in folders:
            if holding := [rule for rule in self.folder_rules if _holds(rule, folder)]:
                return max(holding, key=len)
        return ""

    def locate(self, folder: str, *, for_init: bool = False) -> Place:
        folder = os.path.realpath(folder)
        if found := checkout.find(folder):
            project = self._of_checkout(found, for_init)
            if not project and f"{os.sep}modules{os.sep}" in found.git_dir:
                outer = self.locate(os.path.dirname(found.root))
                if outer.git_dir and paths.is_within(found.git_dir, outer.git_dir):
                    return outer  # A submodule is a subfolder, unless it was enrolled itself.
            return Place(self, found, project)
        parents = checkout.upwards(folder)
        for parent in parents:
            project = self._with_alias(f"folder:{parent}")
            if project and (project.agents or parent == folder or not for_init):
                return Place(self, Checkout(parent), project)
        return Place(self, Checkout(folder), None if parents else self.projects.get(NO_PROJECT))

    def place_of(self, id: str, folder: str = "") -> Place | None:
        """The project's checkout at `folder`, or another of its own. If all are gone, its memory is still there.

        None for a project of another profile.
        """
        project = self.projects.get(id)
        if project and not project.is_in_profile:
            return None
        roots = [root for root in (folder, *(project.checkouts if project else ())) if root]
        for place in (Registry().locate(root) for root in roots if os.path.isdir(root)):
            if place.register().id == id:
                return place
        return Place(self, Checkout(roots[0]), project) if project and roots else None

    def _with_alias(self, alias: str) -> Project | None:
        return next((project for project in self.projects.values() if alias in project.aliases), None)

    def _of_checkout(self, found: Checkout, for_init: bool) -> Project | None:
        marked = self.projects.get(marked_id(found.git_dir))
        if marked and not _is_spun_off(marked, found):
            return marked
        # An enrolled repository has a marker. Without one, this is another repository at the same path.
        project = self._with_alias(f"git:{found.git_dir}")
        if project and (not project.agents or (for_init and not found.remote)):
            return project
        project = self._with_alias(f"folder:{found.root}")
        if project or not found.remote:
            return project
        # A remote that is a folder may be the project's first checkout.
        for alias in (f"remote:{found.remote}", f"git:{found.remote}", f"git:{os.path.join(found.remote, '.git')}"):
            if project := self._with_alias(alias):
                return project
        return next((project for project in self.projects.values() if _gained(project, found.remote)), None)


def _holds(rule: str, folder: str) -> bool:
    """By identity, since a file system that ignores case has many spellings for one folder."""
    if paths.is_within(folder, rule):
        return True
    start = os.sep.join(folder.split(os.sep)[: len(rule.split(os.sep))])
    return os.path.isdir(rule) and os.path.isdir(start) and os.path.samefile(rule, start)


def marked_id(git_dir: str) -> str:
    marked = files.read_text(os.path.join(git_dir, MARKER)).strip() if git_dir else ""
    return marked if marked.isascii() and marked.isalnum() and len(marked) == 8 else ""


def _is_spun_off(project: Project, found: Checkout) -> bool:
    """A copy of a repository, marker and all, that was given a remote of its own while the original lives on."""
    if not found.remote or f"git:{found.git_dir}" in project.aliases or f"remote:{found.remote}" in project.aliases:
        return False
    return any(
        marked_id(git_dir) == project.id and checkout.remote_of(git_dir) != found.remote for git_dir in project.git_dirs
    )


def _gained(project: Project, remote: str) -> bool:
    """Whether this remote was added to the project since sla last ran there."""
    return any(
        checkout.remote_of(git_dir) == remote and marked_id(git_dir) == project.id for git_dir in project.git_dirs
    )


class Place:
    """A checkout or plain folder, and its project if sla knows one."""

    def __init__(self, registry: Registry, found: Checkout, project: Project | None) -> None:
        self.registry = registry
        self.root = found.root
        self.git_dir = found.git_dir
        self.remote = found.remote
        self.project = project

    @property
    def can_be_project(self) -> bool:
        return checkout.can_be_project(self.root)

    @property
    def agents(self) -> list[str]:
        """The agents that sla serves here. None means that the place is not enrolled, or is another profile's."""
        return self.picked if self.is_in_profile else []

    @property
    def picked(self) -> list[str]:
        return sorted({*(self.project.agents if self.project else ()), *self.registry.global_agents})

    @property
    def is_bound(self) -> bool:
        return bool(self.project and self.project.id != NO_PROJECT)

    @property
    def is_in_profile(self) -> bool:
        return not self.project or self.project.is_in_profile

    def check_profile(self) -> None:
        """The last line of defence: no store of this profile is ever opened for another's project."""
        if self.project and not self.is_in_profile:
            raise SlaError(
                f"{self.root} is bound to the profile {self.project.profile}, and this command began in "
                f"{paths.profile_name()}. Run it again in that folder."
            )

    @property
    def rule(self) -> str:
        """A worktree goes by its repository, wherever it was put."""
        return self.registry.rule_for(*filter(None, [self.git_dir, self.root]))

    def choose_profile(self) -> tuple[str, str]:
        """The profile to work in here, and what chose it: "project", "variable", "folder" or "default"."""
        if self.project and self.is_bound:
            return self.project.profile, "project"
        if kept := _profiles_keeping(marked_id(self.git_dir), self.registry):
            return kept[-1], "project"
        if named := profiles.from_environment():
            return named, "variable"
        if rule := self.rule:
            return self.registry.folder_rules[rule], "folder"
        return self.registry.default_profile, "default"

    def enter(self) -> None:
        paths.enter(self.choose_profile()[0])

    def enrolled_at(self, agent: str) -> float:
        never, own = float("inf"), self.project.since if self.project else {}
        return min(own.get(agent, never), self.registry.global_since.get(agent, never))

    @property
    def is_paused(self) -> bool:
        return bool(self.project and self.project.pauses and len(self.project.pauses[-1]) == 1)

    def was_paused_at(self, seconds: float) -> bool:
        pauses = self.project.pauses if self.project else []
        return any(start <= seconds <= min(end, default=seconds) for start, *end in pauses)

    @property
    def aliases(self) -> list[str]:
        if not self.can_be_project:
            return []
        here = f"git:{self.git_dir}" if self.git_dir else f"folder:{self.root}"
        return [here, f"remote:{self.remote}"] if self.remote else [here]

    def wiring(self, agent: str) -> dict[str, Any] | None:
        return self.project.checkouts.get(self.root, {}).get(agent) if self.project else None

    def is_registered(self) -> bool:
        return bool(self.project and all(alias in self.project.aliases for alias in self.aliases))

    def register(self, new_id: str = "") -> Project:
        """Add the place to the registry in memory. The caller stores it, if it holds the lock."""
        if not self.project:
            marked = marked_id(self.git_dir) * (marked_id(self.git_dir) not in self.registry.projects)
            id = (marked or new_id or self._derived_id()) if self.can_be_project else NO_PROJECT
            name = "".join(c if c.isalnum() or c in "-_" else "-" for c in os.path.basename(self.root))[:40]
            profile = paths.DEFAULT_PROFILE if id == NO_PROJECT else paths.profile_name()
            stored = {"name": _stored_name(id) or name, "profile": profile}
            self.project = self.registry.projects[id] = Project(id, stored)
        for alias in self.aliases:
            owner = self.registry._with_alias(alias)
            if owner and owner is not self.project and not alias.startswith("remote:"):
                owner.aliases.remove(alias)
                owner.checkouts.pop(self.root, None)
            if alias not in self.project.aliases:
                self.project.aliases.append(alias)
        return self.project

    def _derived_id(self) -> str:
        """From this machine's random name, so a hook and the process that stores the project agree on it."""
        id = ids.digest(files.read_text(paths.home("machine")) + self.aliases[0])
        while id in self.registry.projects:
            id = ids.digest(id)
        return id


def _stored_name(id: str) -> str:
    """The name in a memory folder that outlived the registry."""
    return next((name[: -len(id) - 1] for name in files.names(paths.profile("projects"), f"-{id}")), "")


def _profiles_keeping(id: str, registry: Registry) -> list[str]:
    """Where a project that the registry has lost has its memory, the latest last."""
    shelves = {name: paths.home("profiles", name, "projects") for name in profiles.names()} if id else {}
    found = [
        (os.path.getmtime(os.path.join(shelf, folder)), name)
        for name, shelf in shelves.items()
        for folder in files.names(shelf, f"-{id}")
    ]
    return [] if id in registry.projects else [name for _, name in sorted(found)]


def locate(folder: str = ".") -> Place:
    return Registry().locate(folder)


def nowhere() -> Place:
    """sla's own home, where its detached processes run. It is no project's, even if it lies in one."""
    return Place(Registry(), Checkout(os.path.realpath(paths.home())), None)


def profile_here() -> str:
    try:
        folder = os.path.realpath(".")
    except FileNotFoundError:
        folder = os.path.realpath(paths.home())
    return (nowhere() if folder == os.path.realpath(paths.home()) else locate(folder)).choose_profile()[0]


def enter_first(agent: str, folders: list[str]) -> Place | None:
    """For a hook: the first of these folders in which the agent was picked, with its profile entered."""
    place = next((place for place in map(Registry().locate, folders) if agent in place.picked), None)
    if place:
        place.enter()
    return place

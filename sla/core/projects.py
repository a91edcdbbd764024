"""Which projects sla knows, which agents were picked for them, and which project a folder belongs to.

A project is a list of repositories that have one remote. The first that is still there says which remote that is, as
git has it at this moment. Any other that has a different one has left the project.
"""

from __future__ import annotations

import json
import os
import time
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from sla.core import profiles
from sla.core.errors import DamagedRegistryError, SlaError
from sla.core.transaction import Write
from sla.runtime import checkout, files, ids, paths
from sla.runtime.checkout import Checkout
from sla.runtime.paths import Profile

if TYPE_CHECKING:
    from sla.core.workspace import Workspace


# Stands in for a project when an agent runs in the home folder under `--global`. It has no memory of its own.
NO_PROJECT = "none"


@dataclass(eq=False)
class Repository:
    """What the registry stores about one of a project's git directories."""

    git_dir: str = ""
    # As in `Checkout`. They are 0 when they are not known.
    created: int = 0
    inode: int = 0
    # The project's remote when this repository was last seen to agree with it.
    agreed_on: str = ""
    # Its own remote, if that is the folder of another of the project's repositories.
    cloned_from: str = ""
    # Whether `sla init` was run in it. If so, it stays enrolled when it leaves the project.
    has_init: bool = False

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Repository:
        return cls(
            git_dir=_field(stored, "git_dir", ""),
            created=_field(stored, "created", 0),
            inode=_field(stored, "inode", 0),
            agreed_on=_field(stored, "agreed_on", ""),
            cloned_from=_field(stored, "cloned_from", ""),
            has_init=_field(stored, "has_init", False),
        )

    def has_creation_time_of(self, found: Checkout) -> bool:
        # A restore from an archive keeps whole seconds only.
        whole_seconds = self.created - self.created % 1_000_000_000
        return bool(self.created) and found.created in (self.created, whole_seconds)


@dataclass(eq=False)
class Project:
    """One entry of the registry: the repositories that share a memory, with their profile, agents and pauses."""

    id: str
    name: str = ""
    profile: str = paths.DEFAULT_PROFILE
    # The profiles that it was bound to before, oldest first, each with the time until which, in seconds.
    earlier: list[tuple[str, float]] = field(default_factory=list)
    # `folder:PATH` for a project outside git. A `remote:ADDRESS` is one that it once had, and finds nothing.
    aliases: list[str] = field(default_factory=list)
    repositories: list[Repository] = field(default_factory=list)
    # The remote as it was last seen, which counts while no repository is there to ask.
    remote: str = ""
    # After `sla init --separate`: the remote that it has in common with the project that it left.
    disowned_remote: str = ""
    # The git directories that have left it.
    departed: list[str] = field(default_factory=list)
    agents: list[str] = field(default_factory=list)
    # When each agent was picked, in seconds. What it said before is reviewed only on request.
    since: dict[str, float] = field(default_factory=dict)
    learn_into: str = ""
    # When learning was paused and resumed, in seconds. A pause that still lasts has no end.
    pauses: list[list[float]] = field(default_factory=list)
    # For each checkout and each agent wired there: {"views": [...], "feeds": [...], "reads": [...]}.
    checkouts: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, id: str, stored: dict[str, Any]) -> Project:
        """Raises ValueError, or another error of bad data, if the entry is damaged."""
        project = cls(
            id,
            name=_field(stored, "name", ""),
            profile=_field(stored, "profile", paths.DEFAULT_PROFILE),
            earlier=[(name, float(until)) for name, until in stored.get("earlier", [])],
            aliases=_list_of(stored, "aliases", str),
            repositories=[Repository.from_json(each) for each in _list_of(stored, "repositories", dict)],
            remote=_field(stored, "remote", ""),
            disowned_remote=_field(stored, "disowned_remote", ""),
            departed=_list_of(stored, "departed", str),
            agents=_list_of(stored, "agents", str),
            since=_field(stored, "since", {}),
            learn_into=_field(stored, "learn_into", ""),
            pauses=[list(map(float, pause)) for pause in _list_of(stored, "pauses", list)],
            checkouts=_field(stored, "checkouts", {}),
        )
        if profiles.rejection_reason(project.profile):
            raise ValueError("not a profile's name")
        if any(len(pause) not in (1, 2) for pause in project.pauses):
            raise ValueError("not a pause")
        for wired in project.checkouts.values():
            for wiring in wired.values():
                if not all("path" in each for each in [*wiring["views"], *wiring["feeds"]]):
                    raise ValueError("not a wiring")
        return project

    def to_json(self) -> dict[str, Any]:
        stored = {key: value for key, value in vars(self).items() if key != "id"}
        return stored | {"repositories": [vars(repository) for repository in self.repositories]}

    @property
    def folder(self) -> str:
        """The folder of its `repo` scope."""
        return paths.home("profiles", self.profile, "projects", f"{self.name}-{self.id}")

    def has_memory(self) -> bool:
        return any(os.path.basename(path) != "MEMORY.md" for path in files.below(self.folder))

    @property
    def is_paused(self) -> bool:
        return bool(self.pauses) and len(self.pauses[-1]) == 1

    def belongs_to(self, profile: Profile) -> bool:
        """The stand-in project of the home folder is bound to no profile, and so belongs to each."""
        return self.id == NO_PROJECT or self.profile == profile.name

    def profiles_between(self, earliest: float, latest: float) -> set[str]:
        """The profiles that it was bound to at any moment between these two times."""
        found, since = set(), float("-inf")
        for name, until in [*self.earlier, (self.profile, float("inf"))]:
            if since <= latest and earliest < until:
                found.add(name)
            since = until
        return found

    @property
    def git_dirs(self) -> list[str]:
        return [repository.git_dir for repository in self.repositories]

    def _is_same(self, repository: Repository, found: Checkout) -> bool:
        if repository.git_dir != found.git_dir:
            return False
        if found.marker == self.id or repository.has_creation_time_of(found):
            return True
        # An enrolled repository has a marker. For any other, the path may be all that there is to go by.
        return not (repository.created or found.marker or self.agents)

    def entry_for(self, found: Checkout) -> Repository | None:
        """The project's entry for this repository, at its present path."""
        return next((each for each in self.repositories if self._is_same(each, found)), None)

    def _on_disk(self, repository: Repository) -> Checkout | None:
        found = checkout.at_git_dir(repository.git_dir)
        return found if found and self._is_same(repository, found) else None

    def present(self) -> list[tuple[Repository, Checkout]]:
        """Each of its repositories that is still on disk, with what was found there."""
        return [(each, found) for each in self.repositories if (found := self._on_disk(each))]

    def moved_from(self, found: Checkout) -> Repository | None:
        """The entry that this repository had at another path."""
        for repository in self.repositories:
            if found.marker == self.id and not repository.created:
                is_same = not self.present()
            elif found.marker == self.id:
                is_same = repository.has_creation_time_of(found)
            else:
                is_same = repository.has_creation_time_of(found) and repository.inode == found.inode
            if is_same and not self._on_disk(repository):
                return repository
        return None

    def is_only(self, found: Checkout) -> bool:
        """Whether it has never had another repository than this one, which may have moved."""
        for repository in self.repositories:
            is_same_path = repository.git_dir == found.git_dir
            if repository.created and not repository.has_creation_time_of(found):
                return False
            if not (is_same_path or (repository.created and repository.inode == found.inode)):
                return False
        return True

    def _leader(self, here: Checkout | None = None) -> Checkout | None:
        """The repository whose remote is the project's.

        `here` is a repository that the caller has read, and that may have moved since it was noted.
        """
        entry = here and (self.entry_for(here) or self.moved_from(here))
        for repository in self.repositories:
            # One that had a remote of its own while the first was away must not take the memory there.
            if repository is not self.repositories[0] and repository.agreed_on != self.remote:
                continue
            found = here if repository is entry else self._on_disk(repository)
            if found and not (found.remote and found.remote == repository.cloned_from):
                return found
        return None

    def current_remote(self, here: Checkout | None = None) -> str:
        """The project's remote as git has it now or, with no repository on disk, as it was last seen."""
        leader = self._leader(here)
        return leader.remote if leader else self.remote

    @property
    def former_remotes(self) -> list[str]:
        return [alias.removeprefix("remote:") for alias in self.aliases if alias.startswith("remote:")]

    def address(self) -> str:
        """The remote by which other clones and other machines know it, if any."""
        remote = self.current_remote()
        return "" if remote == self.disowned_remote else remote

    def is_source_of(self, found: Checkout) -> bool:
        """Whether that repository's remote is the folder of one of this project's."""
        if not os.path.isabs(found.remote):
            return False
        git_dirs = (found.remote, os.path.join(found.remote, ".git"))
        return any(each.git_dir in git_dirs and self._on_disk(each) for each in self.repositories)

    def agrees_with(self, found: Checkout) -> bool:
        """Whether this repository's remote lets it stay in the project."""
        if not self.repositories:
            return True
        entry = self.entry_for(found) or self.moved_from(found)
        if entry and found.remote and found.remote == entry.cloned_from:
            return True
        if entry and not found.remote and (entry.agreed_on or entry.cloned_from):
            # Two clones that have both dropped their remote have nothing in common any more.
            return self._leader(found) is found
        return found.remote == self.current_remote(found) or self.is_source_of(found)

    def strays(self) -> list[Checkout]:
        """Its repositories whose remote has changed, so that they have to leave the project."""
        if len(self.repositories) < 2:
            return []
        # The hook asks at every prompt, so the usual case is settled with one look at each repository.
        remote = self.current_remote()
        doubtful = [found for _, found in self.present() if not remote or found.remote != remote]
        return [found for found in doubtful if not self.agrees_with(found)]

    def add(self, found: Checkout) -> Repository:
        """Note this repository, and the remote that the project has now."""
        remote = self.current_remote(found) if self.repositories else found.remote
        entry = self.entry_for(found)
        if not entry:
            before = self.moved_from(found)
            # Of the repositories that were once at this path, the first may have moved away, and keeps its rank.
            self.repositories[1:] = [each for each in self.repositories[1:] if each.git_dir != found.git_dir]
            if before and before in self.repositories:
                # The old entry stays, since it may be on a disk that is not mounted.
                entry = replace(before)
                self.repositories.insert(self.repositories.index(before) + 1, entry)
            else:
                entry = Repository()
                self.repositories.append(entry)
        entry.git_dir, entry.created, entry.inode = found.git_dir, found.created, found.inode
        if found.remote != remote and self.is_source_of(found):
            entry.cloned_from = found.remote
        self.remote = entry.agreed_on = remote
        for repository, there in self.present():
            if there.remote == remote or (there.remote and there.remote == repository.cloned_from):
                repository.agreed_on = remote
        return entry


def _field(stored: dict[str, Any], key: str, default: Any) -> Any:
    value = stored.get(key, default)
    if not isinstance(value, type(default)):
        raise ValueError(f"{key} has the wrong type")
    return value


def _list_of(stored: dict[str, Any], key: str, kind: type) -> list[Any]:
    values: list[Any] = _field(stored, key, [])
    if not all(isinstance(value, kind) for value in values):
        raise ValueError(f"{key} has the wrong type")
    return values


def _convert_aliases(project: Project) -> None:
    """Read a project as version 0.1.0 stored it: one list of every git directory and remote that it ever had.

    That list may hold two projects, a starter's clones that were given different remotes. Where the first repository
    is there to ask, its remote sorts them out. The order of the list is for when it is not.
    """
    git_dirs = [alias.removeprefix("git:") for alias in project.aliases if alias.startswith("git:")]
    remotes = _remotes_in(project.aliases, git_dirs)
    remotes_of_first = remotes
    if len(git_dirs) > 1:
        remotes_of_first = _remotes_in(project.aliases[: project.aliases.index(f"git:{git_dirs[1]}")], git_dirs)
    # Then a repository that came later may have joined by a remote that the project no longer had.
    was_repointed_first = len(remotes_of_first) > 1

    project.aliases = [alias for alias in project.aliases if not alias.startswith("git:")]
    project.repositories = [Repository(git_dir) for git_dir in git_dirs]
    if was_repointed_first:
        project.remote = remotes_of_first[-1]
    elif remotes:
        project.remote = remotes[-1]
    for repository, found in project.present():
        if _is_among(found.remote, git_dirs):
            repository.cloned_from = found.remote
        has_first_remote = [found.remote] == remotes[:1]
        if found.remote == project.remote or not (was_repointed_first or has_first_remote):
            repository.agreed_on = project.remote


def _remotes_in(aliases: list[str], git_dirs: list[str]) -> list[str]:
    remotes = [alias.removeprefix("remote:") for alias in aliases if alias.startswith("remote:")]
    return [remote for remote in remotes if not _is_among(remote, git_dirs)]


def _is_among(remote: str, git_dirs: list[str]) -> bool:
    return remote in git_dirs or os.path.join(remote, ".git") in git_dirs


class Registry:
    """The list of known projects, in `projects.json`.

    Each change is also written to a copy in the same transaction, so a recovery loses no pause or binding. A registry
    that `is_shared` is the one that its workspace gives to every reader, and it cannot be stored.
    """

    def __init__(self, workspace: Workspace, *, is_shared: bool = False) -> None:
        self.workspace = workspace
        self.is_shared = is_shared
        self.path, self.copy_path = self.paths()
        self.is_recovered = False
        self.is_missing = False
        if self._load(self.path):
            return
        if self._load(self.copy_path):
            self.is_recovered = True
        elif damaged := [path for path in (self.path, self.copy_path) if os.path.lexists(path)]:
            raise DamagedRegistryError(damaged)
        else:
            self.is_missing = True
            self._take({"projects": {}})

    @staticmethod
    def paths() -> tuple[str, str]:
        return paths.home("projects.json"), paths.home("projects.copy.json")

    def switch_profile(self, name: str) -> None:
        """Move this editable registry, and so each of its locations, to a workspace in that profile."""
        self._check_is_editable()
        self.workspace = self.workspace.in_profile(name)

    def _check_is_editable(self) -> None:
        if self.is_shared:
            raise RuntimeError("the shared registry is only for reading")

    def _load(self, path: str) -> bool:
        try:
            self._take(json.loads(files.read_text(path)))
        except (OSError, ValueError, AttributeError, TypeError, KeyError, RecursionError):
            return False
        return True

    def _take(self, stored: dict[str, Any]) -> None:
        self.projects = {id: Project.from_json(id, project) for id, project in stored["projects"].items()}
        self.global_agents: list[str] = _list_of(stored, "global_agents", str)
        self.global_since: dict[str, float] = _field(stored, "global_since", {})
        # For folders that are not bound yet: a profile for each folder that has a rule, and one for all others.
        self.folder_rules: dict[str, str] = _field(stored, "folder_rules", {})
        self.default_profile: str = _field(stored, "default_profile", paths.DEFAULT_PROFILE)
        if any(map(profiles.rejection_reason, [self.default_profile, *self.folder_rules.values()])):
            raise ValueError("not a profile's name")
        outdated = [self.projects[id] for id, project in stored["projects"].items() if "repositories" not in project]
        self.is_outdated = bool(outdated)
        for project in outdated:
            _convert_aliases(project)

    @property
    def in_profile(self) -> dict[str, Project]:
        """The projects of the workspace's profile."""
        return {id: project for id, project in self.projects.items() if project.belongs_to(self.workspace.profile)}

    def to_json(self) -> dict[str, Any]:
        return {
            "global_agents": self.global_agents,
            "global_since": self.global_since,
            "projects": {id: project.to_json() for id, project in self.projects.items()},
            "folder_rules": self.folder_rules,
            "default_profile": self.default_profile,
        }

    def writes(self) -> list[Write]:
        """The writes that store the registry and its copy."""
        from sla.core import transaction  # The hook only reads.

        self._check_is_editable()
        return [transaction.put_json(path, self.to_json()) for path in (self.path, self.copy_path)]

    def needs_writing(self) -> bool:
        """Whether the two stored files differ, or are in the form of an earlier version."""
        if self.is_recovered or self.is_outdated:
            return True
        try:
            return files.read(self.path) != files.read(self.copy_path)
        except OSError:
            return False  # A copy that cannot be opened may not be replaceable either, and must not stop a command.

    def picked_for(self, id: str) -> list[str]:
        """The agents that may get what was said in this project."""
        return [*self.global_agents, *(self.projects[id].agents if id in self.projects else ())]

    def has_enrolled(self, *, in_profile: bool = False) -> bool:
        among = self.in_profile if in_profile else self.projects
        return bool(self.global_agents) or any(project.agents for project in among.values())

    def rule_for(self, *folders: str) -> str:
        """The deepest folder rule that covers the first of these folders or, failing that, the next one."""
        for folder in folders:
            if holding := [rule for rule in self.folder_rules if _holds(rule, folder)]:
                return max(holding, key=len)
        return ""

    def locate(self, folder: str, *, for_init: bool = False) -> Location:
        """Find the checkout or plain folder that contains this folder, and its project."""
        folder = os.path.realpath(folder)
        if found := checkout.find(folder):
            return self.locate_checkout(found, for_init=for_init)
        parents = checkout.upwards(folder)
        for parent in parents:
            project = self._at_folder(parent)
            if project and (project.agents or parent == folder or not for_init):
                return Location(self, Checkout(parent), project)
        return Location(self, Checkout(folder), None if parents else self.projects.get(NO_PROJECT))

    def location_of(self, id: str, folder: str = "") -> Location | None:
        """The project's checkout at `folder`, or another of its own. If all are gone, its memory is still there.

        None for a project of another profile.
        """
        project = self.projects.get(id)
        if project and not project.belongs_to(self.workspace.profile):
            return None
        roots = [root for root in (folder, *(project.checkouts if project else ())) if root]
        for root in filter(os.path.isdir, roots):
            location = self.workspace.locate(root)
            if location.register().id == id:
                return location
        return Location(self, Checkout(roots[0]), project) if project and roots else None

    def _at_folder(self, folder: str) -> Project | None:
        return next((project for project in self.projects.values() if f"folder:{folder}" in project.aliases), None)

    def locate_checkout(self, found: Checkout, *, for_init: bool = False) -> Location:
        """Find the project of a git checkout."""
        known = self._that_knows(found)
        if known and known.agrees_with(found):
            if reunited := self._to_rejoin(known, found):
                return Location(self, found, reunited, leaving=known)
            return Location(self, found, known)
        if known:
            return Location(self, found, self._by_remote(found) or self._successor(known, found), leaving=known)
        if _profiles_keeping(found.marker, self):
            # The registry has lost its project, whose memory it must get back even if another has the same remote.
            return Location(self, found, None)
        if f"{os.sep}modules{os.sep}" in found.git_dir:
            # A submodule is a subfolder, though other projects may have the same one.
            outer = self.locate(os.path.dirname(found.root))
            is_submodule = outer.git_dir and paths.is_within(found.git_dir, outer.git_dir)
            if is_submodule and (outer.project or outer.picked or not self._by_remote(found)):
                return outer
        return Location(self, found, self._by_path(found, for_init) or self._by_remote(found))

    def _that_knows(self, found: Checkout) -> Project | None:
        """The project that has had this very repository, or the one of which it is a copy."""
        projects = self.projects.values()
        return (
            next((project for project in projects if project.entry_for(found)), None)
            or self.projects.get(found.marker)
            or next((project for project in projects if project.moved_from(found)), None)
        )

    def _by_path(self, found: Checkout, for_init: bool) -> Project | None:
        """The project that was at this path: a folder may have become a repository, or been made one afresh."""
        project = self._at_folder(found.root)
        if project and not project.repositories:
            return project
        if for_init and not found.remote:
            for project in reversed(self.projects.values()):
                if found.git_dir in project.git_dirs and not project.present():
                    return project
        return None

    def _by_remote(self, found: Checkout) -> Project | None:
        if not found.remote:
            return None
        for project in self.projects.values():
            if project.address() == found.remote or project.is_source_of(found):
                return project
        return None

    def former_project(self, git_dir: str) -> Project | None:
        """The latest project that this repository has left, if any."""
        return next((project for project in reversed(self.projects.values()) if git_dir in project.departed), None)

    def _successor(self, old: Project, found: Checkout) -> Project | None:
        """The project of a repository that has left `old`. None if it was only ever served for having that remote."""
        entry = old.entry_for(found) or old.moved_from(found)
        if not (entry and (entry.has_init or self.global_agents)):
            return None
        id = ids.digest(f"{old.id}\n{found.git_dir}\n{found.created}")
        project = self.projects.get(id) or self.split_off(old, found, id)
        if not entry.has_init:
            project.agents, project.since, project.learn_into = [], {}, ""
        return project

    def split_off(self, old: Project, found: Checkout, id: str, profile: str = "") -> Project:
        """A new project for a repository that leaves `old`, with the same agents and pauses but no memory.

        It is not added to the registry.
        """
        profile = profile or self.folder_rules.get(self.rule_for(found.git_dir, found.root), old.profile)
        project = Project(id, name=_name_for(found.root), profile=profile)
        project.agents, project.since, project.learn_into = list(old.agents), dict(old.since), old.learn_into
        project.pauses = [list(pause) for pause in old.pauses]
        project.earlier = list(old.earlier)
        if project.profile != old.profile:
            project.earlier.append((old.profile, time.time()))
        return project

    def _to_rejoin(self, project: Project, found: Checkout) -> Project | None:
        """The project that this repository left and can now return to, if any.

        A new remote is set in one clone after the other, so two clones that have parted may agree again. One that has
        learned something in between stays apart, since its remote may have been another project's.
        """
        old = self.former_project(found.git_dir)
        if not old or old is project or len(project.repositories) > 1 or project.disowned_remote:
            return None
        if not found.remote or old.address() != found.remote:
            return None
        if (old.profile, old.pauses) != (project.profile, project.pauses):
            return None
        return None if project.has_memory() else old


def _holds(rule: str, folder: str) -> bool:
    """Whether the folder is below the rule's. Inodes are compared too, for file systems that ignore case."""
    if paths.is_within(folder, rule):
        return True
    start = os.sep.join(folder.split(os.sep)[: len(rule.split(os.sep))])
    return os.path.isdir(rule) and os.path.isdir(start) and os.path.samefile(rule, start)


def _name_for(root: str) -> str:
    return "".join(c if c.isalnum() or c in "-_" else "-" for c in os.path.basename(root))[:40]


class Location:
    """A checkout or plain folder, and its project if sla knows one.

    `leaving` is a project that it no longer belongs to, and whose files are still to be taken out of it.
    """

    def __init__(
        self, registry: Registry, found: Checkout, project: Project | None, leaving: Project | None = None
    ) -> None:
        self.registry = registry
        self.checkout = found
        self.leaving = leaving
        # Set by `register`, for a repository.
        self.entry: Repository | None = None
        self.root = found.root
        self.git_dir = found.git_dir
        self.remote = found.remote
        self.project = project

    @property
    def workspace(self) -> Workspace:
        return self.registry.workspace

    @property
    def profile(self) -> Profile:
        """The workspace's profile. The project may be bound to another, which `is_in_profile` tells."""
        return self.workspace.profile

    @property
    def can_be_project(self) -> bool:
        return checkout.can_be_project(self.root)

    @property
    def agents(self) -> list[str]:
        """The agents that sla serves here. It is empty if the location is not enrolled, or is another profile's."""
        return self.picked if self.is_in_profile else []

    @property
    def picked(self) -> list[str]:
        """The agents that were picked for this location, in whichever profile it is."""
        return sorted({*(self.project.agents if self.project else ()), *self.registry.global_agents})

    @property
    def is_bound(self) -> bool:
        """Whether it belongs to a real project, and so to a fixed profile."""
        return bool(self.project and self.project.id != NO_PROJECT)

    @property
    def is_in_profile(self) -> bool:
        return not self.project or self.project.belongs_to(self.profile)

    def check_profile(self) -> None:
        """Raise if the project is another profile's. This is the last check before a store is opened."""
        if self.project and not self.is_in_profile:
            raise SlaError(
                f"{self.root} is bound to the profile {self.project.profile}, and this command began in "
                f"{self.profile.name}. Run it again in that folder."
            )

    @property
    def rule(self) -> str:
        """The folder rule that applies here. A worktree follows its repository's, wherever it was put."""
        return self.registry.rule_for(*filter(None, [self.git_dir, self.root]))

    def choose_profile(self) -> tuple[str, str]:
        """The profile to work in here, and what chose it: "project", "variable", "folder" or "default"."""
        if self.project and self.is_bound:
            return self.project.profile, "project"
        if kept := _profiles_keeping(self.checkout.marker, self.registry):
            return kept[-1], "project"
        if named := profiles.from_environment():
            return named, "variable"
        if rule := self.rule:
            return self.registry.folder_rules[rule], "folder"
        return self.registry.default_profile, "default"

    def enrolled_at(self, agent: str) -> float:
        """When the agent was picked here, in seconds, or infinity if it never was."""
        never = float("inf")
        own = self.project.since if self.project else {}
        return min(own.get(agent, never), self.registry.global_since.get(agent, never))

    @property
    def is_paused(self) -> bool:
        return bool(self.project and self.project.is_paused)

    def wiring(self, agent: str) -> dict[str, Any] | None:
        """The context files and feeds that were set up for the agent in this checkout, or None if none were yet."""
        return self.project.checkouts.get(self.root, {}).get(agent) if self.project else None

    def is_registered(self) -> bool:
        """Whether the stored registry is undamaged, and already describes this location as it is on disk."""
        project = self.project
        if not project or self.leaving or self.registry.is_recovered or self.registry.is_outdated:
            return False
        if not self.git_dir:
            return True
        entry = project.entry_for(self.checkout)
        if not entry or entry.created != self.checkout.created or project.strays():
            return False
        return project.remote == entry.agreed_on == project.current_remote(self.checkout)

    def needs_settling(self) -> bool:
        """Whether the stored registry is out of date on a repository that it knows, or must be rewritten anyway."""
        if self.leaving or self.registry.needs_writing():
            return True
        return bool(self.project and self.project.entry_for(self.checkout)) and not self.is_registered()

    def make_editable(self) -> None:
        """Move from the shared registry to a copy, in which this location's project may be changed and stored."""
        if not self.registry.is_shared:
            return
        self.registry = self.workspace.editable_registry()
        self.entry = None
        if self.project:
            self.project = self.registry.projects.get(self.project.id, self.project)
        if self.leaving:
            self.leaving = self.registry.projects.get(self.leaving.id, self.leaving)

    def register(self, new_id: str = "") -> Project:
        """Return the project, after adding this location to a registry in memory if the stored one lacks it."""
        if self.registry.is_shared and not (self.entry or self.is_registered()):
            self.make_editable()
        project = self.project = self.project or self._new_project(new_id)
        self.registry.projects[project.id] = project
        if not self.can_be_project:
            return project
        if not self.git_dir:
            # A checkout that has gone stands for its project, and must not leave its path to whatever comes next.
            if not project.repositories and f"folder:{self.root}" not in project.aliases:
                project.aliases.append(f"folder:{self.root}")
            return project
        if self.entry not in project.repositories:
            if not project.entry_for(self.checkout):
                self._take_over_path(project)
            self.entry = project.add(self.checkout)
        return project

    def _take_over_path(self, project: Project) -> None:
        """Make other projects forget a repository that was at this path before this one."""
        for other in self.registry.projects.values():
            if other is not project and other is not self.leaving:
                other.checkouts.pop(self.root, None)
                other.repositories = [r for r in other.repositories if r.created or r.git_dir != self.git_dir]

    def _new_project(self, new_id: str) -> Project:
        if not self.can_be_project:
            return Project(NO_PROJECT, name=_stored_name(self.profile, NO_PROJECT) or _name_for(self.root))
        lost_id = "" if self.checkout.marker in self.registry.projects else self.checkout.marker
        id = lost_id or new_id or self._derived_id()
        project = Project(id, name=_stored_name(self.profile, id) or _name_for(self.root), profile=self.profile.name)
        if _profiles_keeping(lost_id, self.registry):
            # Its pauses and earlier profiles were lost with the registry, so none of its past may be read.
            project.pauses = [[0, time.time()]]
        return project

    def _derived_id(self) -> str:
        """An id made from the path and this machine's random name, so that separate processes arrive at the same."""
        here = f"git:{self.git_dir}" if self.git_dir else f"folder:{self.root}"
        id = ids.digest(files.read_text(paths.home("machine")) + here)
        while id in self.registry.projects:
            id = ids.digest(id)
        return id


def _stored_name(profile: Profile, id: str) -> str:
    """The project's name, taken from its memory folder if that has outlived the registry."""
    return next((name[: -len(id) - 1] for name in files.names(profile.path("projects"), f"-{id}")), "")


def _profiles_keeping(id: str, registry: Registry) -> list[str]:
    """The profiles that hold memory of a project which the registry has lost, the most recently changed last."""
    if not id or id in registry.projects:
        return []
    found = []
    for name in profiles.names():
        folder = paths.home("profiles", name, "projects")
        for memory in files.names(folder, f"-{id}"):
            found.append((os.path.getmtime(os.path.join(folder, memory)), name))
    return [name for _, name in sorted(found)]

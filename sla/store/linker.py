"""Decides which skill goes into which of the agents' folders, so that each agent finds it, and finds it once."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from sla import agents
from sla.agents.declarations import SkillFolders
from sla.core import encoding, error_log, notices, profiles, shapes
from sla.core.projects import Location, Project, Registry
from sla.core.transaction import Transaction
from sla.core.workspace import Workspace
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile
from sla.store import scopes, skill_cache, skill_files, skill_header, skill_lookup, skills
from sla.store.scopes import Scope
from sla.store.skill_dirs import Entry, SkillDir
from sla.store.skills import MAIN, Skill

# For each agent that is enrolled everywhere, its wired config folders.
Homes = dict[str, list[str]]


@dataclass(frozen=True)
class Reader:
    """An agent at one level. It finds skills in all of `reads`, and sla may write to `usable`."""

    agent: str
    declared: SkillFolders
    reads: list[str]
    usable: list[str]


@dataclass
class Layout:
    """What should be in each folder, and why an agent goes without a skill and what would mend that."""

    wanted: dict[str, dict[str, Entry]] = field(default_factory=dict)
    gaps: dict[tuple[str, str], tuple[str, str]] = field(default_factory=dict)
    watched: set[str] = field(default_factory=set)
    _skill_dirs: dict[str, SkillDir] = field(default_factory=dict)
    # A project that hides one of these would still see it in the home folders, so each checkout gets it instead.
    _kept_from_home: set[str] = field(default_factory=set)

    def skill_dir(self, profile: Profile, folder: str) -> SkillDir:
        return self._skill_dirs.setdefault(folder, SkillDir(profile, folder))

    def changes(self, profile: Profile) -> dict[str, Entry | None]:
        """By path. None stands for an entry that has to go."""
        return {
            os.path.join(folder, name): entry
            for folder, wanted in self.wanted.items()
            for name, entry in self.skill_dir(profile, folder).changes(wanted).items()
        }

    def carry_out(self, txn: Transaction, profile: Profile, *, only_removals: bool = False) -> None:
        """A folder that cannot be written costs the others nothing."""
        for folder, wanted in self.wanted.items():
            try:
                if not (wanted and only_removals):
                    SkillDir(profile, folder).fill(wanted)
            except OSError as error:
                error_log.record(profile, f"delivering skills to {folder}", error)

    def add_checkout(self, location: Location, homes: Homes) -> None:
        self.sweep(location.root)
        readers = [reader for agent in location.agents if (reader := _in_checkout(agent, location.root))]
        self.watched.update(folder for reader in readers for folder in reader.reads)
        if location.workspace.settings.get("skills.link") == "none" or not location.can_be_project:
            return
        if profiles.are_several() and not location.is_bound:
            return  # The next agent to start here may do so in another profile.
        served = {reader.agent for reader in _at_home(homes) if reader.usable and _uses_home(location.workspace)}
        filled = {folder for reader in _at_home(homes) for folder in reader.usable}
        for skill, found in skill_cache.usable(location.profile, scopes.at(location)):
            is_everywhere = not skill.scope or skill.scope.name == "everywhere"
            is_shared = is_everywhere and skill.name not in self._kept_from_home
            # One agent may read the home folder that was filled for another.
            holding = {folder for folder in filled if skill.name in self.wanted.get(folder, ())}
            have_it = served | {
                each.agent for each in readers if each.declared.follows_links and holding & {*each.reads}
            }
            self._place(
                location.workspace,
                skill,
                found,
                [each for each in readers if not (is_shared and each.agent in have_it)],
            )

    def add_home(self, homes: Homes, registry: Registry, earlier: Homes | None = None) -> None:
        """Only with `--global`: what is in these folders shows in every project."""
        for reader in _at_home(homes) + _at_home(earlier or {}):
            self.wanted.update({folder: {} for folder in reader.usable if folder not in self.wanted})
        if not (homes and _uses_home(registry.workspace)):
            return
        offered = skill_cache.usable(
            registry.workspace.profile, [Scope("everywhere", registry.workspace.profile.folder)]
        )
        self._kept_from_home = _hidden_somewhere(registry, [skill.name for skill, _ in offered])
        for skill, found in offered:
            if skill.name not in self._kept_from_home:
                self._place(registry.workspace, skill, found, [reader for reader in _at_home(homes) if reader.usable])

    def sweep(self, root: str) -> None:
        """Take out of a checkout whatever nothing asks for."""
        for folder in _known_folders(root):
            if os.path.realpath(folder) == folder and os.path.isdir(folder) and _is_below_home(root):
                self.wanted.setdefault(folder, {})

    def _place(self, workspace: Workspace, skill: Skill, found: dict[str, bytes], readers: list[Reader]) -> None:
        chosen: dict[str, bool] = {}  # For each folder, whether all who rely on it follow links.
        for reader in sorted(readers, key=lambda each: (not each.declared.follows_links, len(each.declared.project))):
            if folder := self._choose(workspace.profile, skill.name, reader, chosen):
                chosen[folder] = chosen.get(folder, True) and reader.declared.follows_links
        copy = _copy_of(skill, found)
        # A link would let a pull change a team's skill before it is screened, and an upgrade move a shipped one.
        is_linkable = skill.is_private and copy.files == found and not os.path.islink(skill.path)
        target = skill.folder if is_linkable else ""
        has_links = os.name != "nt" and workspace.settings.get("skills.link") != "copy"
        # The other folders link to the first copy, so an agent that reads them all meets one real folder.
        for folder in sorted(chosen, key=chosen.__getitem__):
            entry = copy
            if target and has_links and chosen[folder] and self.skill_dir(workspace.profile, folder).takes_links:
                entry = replace(copy, target=target if target == skill.folder else os.path.relpath(target, folder))
            elif not (is_linkable and chosen[folder]):
                target = os.path.join(folder, skill.name)
            self.wanted.setdefault(folder, {})[skill.name] = entry

    def _choose(self, profile: Profile, name: str, reader: Reader, chosen: dict[str, bool]) -> str:
        for folder in reader.reads:
            path = os.path.join(folder, name)
            if os.path.isfile(os.path.join(path, MAIN)) and not self.skill_dir(profile, folder).is_slas(name):
                self.gaps[reader.agent, name] = f"{paths.tilde(path)} has that name", "Rename or remove one of the two."
                return ""
        shared = [] if reader.declared.merges else [folder for folder in reader.usable if folder in chosen]
        folder = next((each for each in [*shared, *reader.usable] if self.skill_dir(profile, each).is_free(name)), "")
        if not folder:
            where = reader.declared.project[0]
            taken = f"the name is taken in {where}", "Rename or remove what has it."
            linked = f"{where} is a file or leads elsewhere", "Make it a real folder, and link your skills into it."
            self.gaps[reader.agent, name] = taken if reader.usable else linked
        return folder


def _hidden_somewhere(registry: Registry, names: list[str]) -> set[str]:
    """Those of these skills for which some project has one of its own."""
    hidden = set()
    for location in locations(registry):
        narrower = scopes.at(location)[:-1]
        if any(os.path.isdir(os.path.join(skills.folder_of(scope), name)) for scope in narrower for name in names):
            hidden |= {
                skill.name for skill, _ in skill_cache.usable(registry.workspace.profile, narrower) if skill.scope
            }
    return hidden.intersection(names)


def _copy_of(skill: Skill, found: dict[str, bytes]) -> Entry:
    """The same bytes, unless agents would not list the skill with the front matter that it has."""
    copied = {**found, MAIN: skill_header.mended(skill, encoding.lenient_text(found[MAIN])).encode(errors="replace")}
    # Mending can turn a key that no agent could read into one that runs code.
    if skill_files.runs_code(copied) and not skill_files.runs_code(found):
        copied = found
    return Entry(copied, frozenset(path for path in found if os.access(os.path.join(skill.folder, path), os.X_OK)))


def _uses_home(workspace: Workspace) -> bool:
    """Every profile's projects would see what is there."""
    return workspace.settings.get("skills.link") in ("auto", "copy") and not profiles.are_several()


def _is_below_home(root: str) -> bool:
    return not paths.is_within(os.path.realpath(paths.user_home()), root)


def _known_folders(root: str) -> set[str]:
    declared = (agents.adapter(agent).skills for agent in agents.names())
    return {os.path.join(root, *folder.split("/")) for each in declared if each for folder in each.project}


def _can_be_folder(path: str) -> bool:
    missing = files.missing_folders(path)
    return os.path.isdir(os.path.dirname(missing[0]) if missing else path)


def _in_checkout(agent: str, root: str) -> Reader | None:
    adapter = agents.adapter(agent)
    if not adapter.skills:
        return None
    folders = [os.path.join(root, *folder.split("/")) for folder in adapter.skills.project]
    real = list(map(os.path.realpath, folders))
    # Many projects link one agent's folder to another's.
    usable = [folder for folder in real if folder in _known_folders(root) and _can_be_folder(folder)]
    return Reader(
        agent, adapter.skills, real + [os.path.realpath(f) for f in adapter.skills.home(adapter.folder())], usable
    )


def _at_home(homes: Homes) -> list[Reader]:
    readers = []
    for agent, configs in homes.items():
        declared = agents.adapter(agent).skills if agent in agents.names() else None
        for folder in configs if declared else ():
            assert declared
            folders = declared.home(Path(folder))
            usable = [os.path.realpath(each) for each in folders if not each.is_symlink()]
            real = [os.path.realpath(each) for each in folders]
            readers.append(Reader(agent, declared, real, list(filter(_can_be_folder, usable))))
    return readers


def stored_homes() -> Homes:
    return shapes.fitting(files.read_object(skill_cache.homes_path()), [str])


def layout_of(location: Location) -> Layout:
    layout, homes = Layout(), stored_homes()
    layout.add_home(homes, location.registry)
    layout.add_checkout(location, homes)
    return layout


def folders_of(agent: str, location: Location) -> list[str]:
    reader = _in_checkout(agent, location.root)
    return reader.reads if reader else []


def users_own(location: Location) -> list[Skill]:
    """The skills that the picked agents find here without sla."""
    folders = dict.fromkeys(folder for agent in location.agents for folder in folders_of(agent, location))
    return [skill for folder in folders for skill in SkillDir(location.profile, folder).others()]


def deliver(txn: Transaction, here: Location) -> None:
    """Bring every checkout's skills up to date, starting with this one."""
    for location in [here, *(location for location in locations(here.registry) if location.root != here.root)]:
        stamp = skill_cache.refresh(location)
        if not skill_cache.is_delivered(location, stamp):
            layout = layout_of(location)
            layout.carry_out(txn, here.profile)
            skill_cache.note_delivery(location, stamp, layout.watched)
            _tell_of_credentials(location)


def _tell_of_credentials(location: Location) -> None:
    """A skill that was edited by hand would otherwise just vanish from the agents."""
    for skill in skill_lookup.at(location.profile, scopes.at(location)):
        topic = f"credential-{ids.digest(skill.folder)}"
        with suppress(OSError):
            if skill_files.is_name(skill.name) and skill_files.credential_in_stored(
                location.profile, skill, skill_files.contents(skill)
            ):
                notices.post(
                    location.profile,
                    topic,
                    f"sla: no agent gets the skill {skill.name}, as it holds a credential. See `sla skill list`.",
                )
            else:
                notices.withdraw(location.profile, topic)


def locations(registry: Registry) -> list[Location]:
    """The checkouts of the enrolled projects, with worktrees that no agent has entered yet."""
    found = []
    for project in registry.projects.values():
        located = ((root, registry.locate(root)) for root in roots(project) if os.path.isdir(root))
        found += [
            location
            for root, location in located
            if (location.root, location.project) == (root, project) and location.agents
        ]
    return found


def roots(project: Project) -> list[str]:
    return sorted({*project.checkouts, *(root for git_dir in project.git_dirs for root in _worktrees(git_dir))})


def _worktrees(git_dir: str) -> list[str]:
    listed = os.path.join(git_dir, "worktrees")
    links = [
        os.path.join(listed, name, files.read_text(os.path.join(listed, name, "gitdir")).strip())
        for name in files.names(listed)
    ]
    return [os.path.realpath(os.path.dirname(path)) for path in [git_dir, *links] if os.path.basename(path) == ".git"]

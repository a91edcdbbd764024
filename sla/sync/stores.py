"""The scopes on this machine that are synced, and what is in them now."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sla.core import projects
from sla.core.projects import Location, Project, Registry
from sla.core.redact import MASK
from sla.core.workspace import Workspace
from sla.runtime import files, paths
from sla.runtime.checkout import Checkout
from sla.store import fact_file, scopes, skill_files, skills, typed_secrets
from sla.store.scopes import Scope
from sla.sync import layout
from sla.sync.records import Item
from sla.sync.state import Base

EVERYWHERE = "everywhere"


@dataclass(frozen=True)
class SyncedScope:
    """`name` is what every machine calls it."""

    name: str
    scope: Scope


@dataclass
class Contents:
    """`unfit` are the paths that hold something which cannot be synced. They are neither sent nor written over."""

    items: dict[str, Item] = field(default_factory=dict)
    unfit: list[str] = field(default_factory=list)


def name_for(remote: str) -> str:
    return f"project:{remote}"


def _projects(registry: Registry) -> list[Project]:
    return [project for project in registry.in_profile.values() if project.id != projects.NO_PROJECT]


def outside_projects(workspace: Workspace) -> Location:
    return workspace.locate(paths.user_home())


def synced(workspace: Workspace) -> list[SyncedScope]:
    """A project counts even when its checkouts are gone."""
    home = outside_projects(workspace)
    found = [SyncedScope(EVERYWHERE, scopes.at(home)[-1])]
    for project in _projects(home.registry):
        if remote := project.address():
            found.append(SyncedScope(name_for(remote), scopes.at(Location(home.registry, Checkout(""), project))[0]))
    return found


def without_remote(workspace: Workspace) -> list[str]:
    return sorted(project.name for project in _projects(workspace.registry) if project.agents and not project.address())


def blank_persona(scope: Scope) -> bytes | None:
    """What `sla init` puts there. It is not the user's work, so it counts as no persona."""
    return None if scope.owner else paths.template("SOUL.md").encode()


def read(scope: Scope, bases: Mapping[str, Base]) -> Contents:
    found, newcomers = Contents(), []
    known = {base.path_digest: key for key, base in bases.items() if base.digest}
    for path, item in (*_files(scope), *_skills(scope)):
        old = known.get(layout.path_digest(path), "")
        if item and old and bases[old].digest == item.digest:
            found.items[old] = item
        elif not (item and (key := layout.key_of(scope, item))):
            found.unfit.append(path)
        elif old.partition("@")[0] == key:
            found.items[old] = layout.portable(scope, key, item)
        else:
            newcomers.append((key, layout.portable(scope, key, item)))
    for key, item in newcomers:
        found.items[f"{key}@{layout.path_digest(item.path)}" if key in found.items else key] = item
    return found


def _files(scope: Scope) -> Iterator[tuple[str, Item | None]]:
    below = (file for folder in layout.FACT_FOLDERS for file in sorted(files.below(layout.on_disk(scope, folder))))
    for file in [scope.persona, *below] if os.path.lexists(scope.persona) else below:
        path = file[len(scope.root) + 1 :].replace(os.sep, "/")
        if file != scope.persona and not layout.is_fact_file(path):
            continue
        try:
            stat = os.stat(file)
            data = files.read(file) if os.path.isfile(file) and stat.st_size <= fact_file.MAX_FILE_BYTES else None
        except OSError:
            data = None
        if data is None:
            yield path, None
        elif file != scope.persona or data.replace(b"\r\n", b"\n") != blank_persona(scope):
            yield path, Item(path, {"": typed_secrets.masked(data)}, modified=stat.st_mtime_ns)


def _skills(scope: Scope) -> Iterator[tuple[str, Item | None]]:
    for parent in layout.SKILL_FOLDERS:
        for name in files.names(layout.on_disk(scope, parent)):
            path = f"{parent}/{name}"
            folder = layout.on_disk(scope, path)
            if os.path.islink(folder):
                yield path, None
                continue
            inside = skills.paths_below(folder)
            if any(os.path.islink(os.path.join(folder, file)) for file in inside):
                yield path, None
            elif inside:
                yield path, _skill(scope, path)


def note_of_mask(scope: Scope, sent: Item | None) -> list[str]:
    """A warning, if this fact or persona is sent without a secret that its file has."""
    if not sent or MASK.encode() not in sent.files.get("", b""):
        return []
    path = layout.on_disk(scope, sent.path)
    data = files.read(path) or b""
    if typed_secrets.masked(data) == data:
        return []
    return [f"{paths.tilde(path)} holds a secret, which stays here. Your other machines get {MASK} in its place."]


def why_unfit(scope: Scope, path: str) -> str:
    folder = layout.on_disk(scope, path)
    is_skill = layout.folder_of(path) in layout.SKILL_FOLDERS
    if is_skill and (
        credential := skill_files.credential_in(skill_files.contents(skills.Skill("", "", folder, scope, {})))
    ):
        return f"it {credential}"
    return "it is invalid or too large, or holds a link"


def _skill(scope: Scope, path: str) -> Item | None:
    folder = layout.on_disk(scope, path)
    skill = skills.Skill("", "", folder, scope, {})
    contents = skill_files.contents(skill)
    if not skill_files.is_whole(skill, contents) or skill_files.credential_in(contents):
        return None
    found = {f"/{file}": data for file, data in contents.items()}
    programs = frozenset(file for file in found if os.stat(folder + file).st_mode & 0o100)
    if path.startswith("archive/") and os.path.isfile(folder + layout.NOTE):
        found[layout.NOTE] = files.read(folder + layout.NOTE) or b""
    return Item(path, found, programs)

"""Finds the skills that apply in a list of scopes."""

import os
from collections.abc import Iterator

from sla.runtime.paths import Profile
from sla.store import conflict_markers, shared_copies, skill_files, skills
from sla.store.scopes import Scope
from sla.store.skills import Skill


def at(profile: Profile, scopes: list[Scope]) -> list[Skill]:
    """The skills of these scopes, narrowest scope first. A skill hides one of the same name in a wider scope."""
    found: dict[str, Skill] = {}
    for scope in scopes:
        for skill in skills.inside(skills.folder_of(scope), scope):
            if not shared_copies.is_hidden(profile, skill):
                found.setdefault(skill.name, skill)
    return list(found.values())


def described(profile: Profile, scopes: list[Scope]) -> Iterator[tuple[str, str]]:
    """The name and description of each skill that a model may be told of."""
    return ((skill.name, skill.description) for skill in at(profile, scopes) if not skill_files.rejection_reason(skill))


def conflicted_in(profile: Profile, team: Scope) -> list[tuple[str, str]]:
    """The path of each file in a team skill that has a merge conflict, with a message that says where."""
    return [
        (os.path.join(skill.folder, path), f"line {line}: {conflict_markers.PROBLEM}")
        for skill in at(profile, [team])
        for path, line in skill_files.conflicts_in(skill_files.contents(skill))
    ]

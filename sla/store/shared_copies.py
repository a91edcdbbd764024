"""What becomes of a private fact or skill once the user has shared it.

It stays, in reserve. Where the team scope has that fact or skill, or has archived it, the team's version counts, so a
teammate's edit arrives. Elsewhere the private one loads. The mark is a digest of what was shared, so a private copy
that is edited afterwards is the user's own again, and hides the team's as any narrower one does.
"""

from __future__ import annotations

import os

from sla.core import encoding, events
from sla.runtime import files, ids, stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.runtime.paths import Profile
    from sla.store.scopes import Scope
    from sla.store.skills import Skill

# The kind of the event.
MARK = "shared"
# Not the triggers, which sla adds to by itself.
_WORDING = ("text", "why", "how", "title", "paths", "pinned", "guards")


def wording(fields: dict[str, Any]) -> str:
    return ids.digest(stdlib.json_dumps([fields[key] for key in _WORDING]), 12)


def wording_in_cache(stored: str | None) -> str:
    """`wording()` in the cache's SQL."""
    return wording(stdlib.json_loads(stored)) if stored else ""


def sql(row: str, team: Scope) -> str:
    """Whether this row of the `repo` scope is in reserve. The user's own event says so, which no clone can forge."""
    return (
        f"(EXISTS (SELECT 1 FROM facts t WHERE t.id = {row}.id AND t.scope IN ('{team.key}', '{team.archive.key}'))"
        f" AND EXISTS (SELECT 1 FROM events e WHERE e.fact = {row}.id AND e.kind = '{MARK}'"
        f" AND e.origin = wording({row}.fields)))"
    )


def digest_of(contents: dict[str, bytes]) -> str:
    """Of a skill's files, for the event that says that they were shared."""
    from sla.store import skill_files

    return ids.digest(skill_files.digest(contents), 12)


def was_shared(profile: Profile, skill: Skill, project: str) -> bool:
    return MARK in skill.metadata or bool(_shared_versions(profile, skill.name, project))


def holds(profile: Profile, skill: Skill) -> bool:
    """Whether this skill is in reserve."""
    if not (skill.scope and skill.scope.team):
        return False
    from sla.store import skill_files, skills

    team = skill.scope.team
    if not any(skills.read(os.path.join(skills.folder_of(s), skill.name), s) for s in (team, team.archive)):
        return False
    contents = skill_files.contents(skill)
    if MARK in skill.metadata and _has_fitting_key(contents):
        return True
    return digest_of(contents) in _shared_versions(profile, skill.name, skill.scope.owner)


def _shared_versions(profile: Profile, name: str, project: str) -> set[str]:
    """The digests with which the user shared a skill of this name in the project, and has not undone that."""
    found = []
    for log in files.names(events.folder(profile), ".jsonl"):
        found += events.about(os.path.join(events.folder(profile), log), f"skill:{name}")
    undone = {str(event.get("of")) for event in found if event["kind"] == "undone"}
    shares = [event for event in found if event["kind"] == MARK and event.get("project") == project]
    return {str(event.get("origin")) for event in shares if event["id"] not in undone}


def _has_fitting_key(contents: dict[str, bytes]) -> bool:
    """A stored skill can have the digest as a key of its own front matter, in place of an event."""
    from sla.core import frontmatter
    from sla.store.skills import MAIN

    text = encoding.lenient_text(contents.get(MAIN, b""))
    digest = digest_of({**contents, MAIN: frontmatter.set_key(text, MARK, True).encode()})
    return frontmatter.set_key(text, MARK, digest).encode() == contents.get(MAIN)

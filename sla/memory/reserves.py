"""What becomes of a private fact or skill once the user has shared it.

It stays, in reserve. Where the team scope has that fact or skill, or has archived it, the team's version counts, so a
teammate's edit arrives. Elsewhere the private one loads. The mark is a digest of what was shared, so a private copy
that is edited afterwards is the user's own again, and hides the team's as any narrower one does.
"""

from __future__ import annotations

import os

from sla.core import fastjson, files, ids

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.memory.scopes import Scope
    from sla.memory.skills import Skill

# The kind of a fact's event, and the key in a skill's metadata.
MARK = "shared"
# Not the triggers, which sla adds to by itself.
_WORDING = ("text", "why", "how", "title", "paths", "pinned", "guards")


def wording(fields: dict[str, Any]) -> str:
    return ids.digest(fastjson.dumps([fields[key] for key in _WORDING]), 12)


def wording_in_cache(stored: str | None) -> str:
    """`wording()` in the cache's SQL."""
    return wording(fastjson.loads(stored)) if stored else ""


def sql(row: str, team: Scope) -> str:
    """Whether this row of the `repo` scope is in reserve. The user's own event says so, which no clone can forge."""
    return (
        f"(EXISTS (SELECT 1 FROM facts t WHERE t.id = {row}.id AND t.scope IN ('{team.key}', '{team.archive.key}'))"
        f" AND EXISTS (SELECT 1 FROM events e WHERE e.fact = {row}.id AND e.kind = '{MARK}'"
        f" AND e.origin = wording({row}.fields)))"
    )


def marked(contents: dict[str, bytes]) -> dict[str, bytes]:
    """A skill's files, with the mark that fits them."""
    from sla.memory import frontmatter, skillfiles
    from sla.memory.skills import MAIN

    text = files.decode(contents.get(MAIN, b""), "replace")
    digest = ids.digest(skillfiles.digest({**contents, MAIN: frontmatter.set_key(text, MARK, True)}), 12)
    return {**contents, MAIN: frontmatter.set_key(text, MARK, digest).encode()}


def holds(skill: Skill) -> bool:
    """Whether this skill is in reserve."""
    team = skill.scope.team if skill.scope else None
    if not (team and MARK in skill.metadata):
        return False
    from sla.memory import skillfiles, skills

    is_there = any(skills.read(os.path.join(skills.folder_of(s), skill.name), s) for s in (team, team.archive))
    return is_there and marked(contents := skillfiles.contents(skill)) == contents

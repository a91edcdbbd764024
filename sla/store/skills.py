"""Reads the skills in a `skills` folder."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from sla import ASSETS
from sla.core import encoding, frontmatter, frontmatter_block
from sla.core.errors import ParseError
from sla.core.screen import clean
from sla.runtime import files
from sla.runtime.screening import visible
from sla.store.facts import one_line
from sla.store.scopes import Scope

MAIN = "SKILL.md"
SHIPPED = os.path.join(ASSETS, "templates", "skills")
MAX_FILE_BYTES = 1_000_000
MAX_FILES = 500
# Left behind by running or browsing a skill, and no part of it.
_LITTER = (".git", ".DS_Store", "__pycache__")


@dataclass(eq=False)
class Skill:
    """`scope` is None for one that sla ships, or that lives in an agent's own folders."""

    name: str
    description: str
    folder: str
    scope: Scope | None
    metadata: dict[str, str]

    @property
    def path(self) -> str:
        return os.path.join(self.folder, MAIN)

    @property
    def is_private(self) -> bool:
        return bool(self.scope and not self.scope.is_team)

    @property
    def is_team(self) -> bool:
        return bool(self.scope and self.scope.is_team)

    @property
    def is_own(self) -> bool:
        """Whether sla drafted it."""
        return self.is_private and self.metadata.get("author") == "sla"


def folder_of(scope: Scope) -> str:
    return os.path.join(scope.root, "archive", "skills") if scope.archived else os.path.join(scope.root, "skills")


def split(text: str) -> tuple[dict[str, Any], str]:
    """The keys and the body. Front matter that cannot be read counts as body."""
    try:
        return frontmatter.parse(text)
    except ParseError:
        return {}, text


def read(folder: str, scope: Scope | None = None) -> Skill | None:
    """Read the skill in this folder, or return None. Without a description, its first line of text is used."""
    path = os.path.join(folder, MAIN)
    try:
        if not os.path.isfile(path) or (scope and not scope.may_follow(path)):
            return None
        with open(path, "rb") as file:
            text = encoding.lenient_text(file.read(MAX_FILE_BYTES))
    except OSError:
        return None
    block = frontmatter_block.split(text)
    if block:
        # Keys that were pasted from a terminal or a web page can have invisible characters around them.
        text = block.opening + visible(block.head) + block.closing + block.body
    keys, body = split(text)
    metadata = {key: value for key, value in keys.items() if isinstance(value, str) and key != "name"}
    first_line = next(filter(None, (line.strip("#- \t") for line in body.splitlines())), "")
    description = metadata.pop("description", "") or first_line
    return Skill(os.path.basename(folder), one_line(clean(description[:4_000])), folder, scope, metadata)


def inside(folder: str, scope: Scope | None = None) -> list[Skill]:
    """The skills in the subfolders of this folder."""
    try:
        found = [read(os.path.join(folder, name), scope) for name in files.names(folder)]
    except OSError:
        return []
    return [skill for skill in found if skill]


def shipped() -> list[Skill]:
    return inside(SHIPPED)


def paths_below(folder: str) -> list[str]:
    """The relative paths of a skill's files and links. The search stops soon after `MAX_FILES`."""
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _LITTER)
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        found += [os.path.join(parent, name)[len(folder) + 1 :] for name in names + links if name not in _LITTER]
        if len(found) > MAX_FILES:
            break
    return sorted(found)

"""The skills in the scopes' `skills` folders."""

import os
from collections.abc import Iterator

from sla.core import files
from sla.core.errors import ParseError
from sla.memory import frontmatter
from sla.memory.scopes import Scope


def described(scopes: list[Scope]) -> Iterator[tuple[str, str]]:
    """The name and description of each."""
    for scope in scopes:
        for name in files.names(os.path.join(scope.root, "skills")):
            path = os.path.join(scope.root, "skills", name, "SKILL.md")
            try:
                if os.path.isfile(path) and scope.may_follow(path):
                    yield name, str(frontmatter.split(files.read_text(path))[0].get("description", ""))
            except (ParseError, OSError):
                continue

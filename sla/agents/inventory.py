"""Where an agent's setup is, for `sla improve`. Its skills are in `Adapter.skills` already."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

# Instructions are always loaded, rules may have a condition, and commands include the definitions of subagents.
Kind = Literal["instructions", "rule", "command", "settings"]


@dataclass(frozen=True)
class Files:
    """`patterns` are globs below `folder`, and need not match. Name no file that is there to hold a login."""

    kind: Kind
    folder: Path
    patterns: tuple[str, ...]


class Inventory(Protocol):
    def user(self) -> list[Files]:
        """What applies in every project."""

    def project(self, root: Path) -> list[Files]:
        """What applies in this checkout."""

"""The types with which an adapter lists its agent's setup files for `sla improve`. Skills are in `Adapter.skills`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

# Instructions are always loaded, rules may have a condition, and commands include the definitions of subagents.
Kind = Literal["instructions", "rule", "command", "settings"]


@dataclass(frozen=True)
class Files:
    """Setup files of one kind. `patterns` are globs below `folder`. They must not match a file of credentials."""

    kind: Kind
    folder: Path
    patterns: tuple[str, ...]


class Inventory(Protocol):
    def user(self) -> list[Files]:
        """Return the files that apply in every project."""

    def project(self, root: Path) -> list[Files]:
        """Return the files that apply in this checkout."""

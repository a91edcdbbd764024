"""Changes that wait for the user's decision. Each is a file that a person can read."""

import os
from dataclasses import asdict, dataclass
from typing import Any

from sla.core import files, paths
from sla.core.errors import SlaError
from sla.core.projects import Place

VERSION = 1


@dataclass
class Proposal:
    """`save` is what was asked for, `source` who asked, and `reason` why it did not take effect."""

    id: str
    kind: str
    status: str
    created: str
    project: str
    scope: str
    reason: str
    save: dict[str, Any]
    source: dict[str, str]

    @property
    def path(self) -> str:
        return path_of(self.id)

    @property
    def text(self) -> str:
        return str(self.save.get("text", ""))

    @property
    def is_for_anywhere(self) -> bool:
        """A fact that it replaces may be one that only its own project can see."""
        return self.scope == "everywhere" and "replaces" not in self.save

    def render(self) -> str:
        import yaml

        fields = yaml.safe_dump({"v": VERSION, **asdict(self)}, sort_keys=False, allow_unicode=True, width=10_000)
        return f"---\n{fields}---\nDecide with `sla proposals accept {self.id}` or `sla proposals reject {self.id}`.\n"

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "text": self.text, "path": self.path}


def path_of(id: str) -> str:
    return paths.profile("proposals", f"{id}.md")


def _load(path: str) -> Proposal | None:
    import yaml

    try:
        fields = next(yaml.safe_load_all(files.read_text(path)))
        fields.pop("v")
        proposal = Proposal(**{**fields, "created": str(fields["created"])})
    except (yaml.YAMLError, StopIteration, ValueError, TypeError, KeyError, AttributeError):
        return None
    return proposal if isinstance(proposal.save, dict) and proposal.path == path else None


def proposal_files() -> list[str]:
    folder = paths.profile("proposals")
    return [os.path.join(folder, name) for name in files.names(folder, ".md")]


def unreadable() -> list[str]:
    return [path for path in proposal_files() if not _load(path)]


def at(place: Place, *, decided_too: bool = False) -> list[Proposal]:
    """This project's proposals and those for every project, oldest first."""
    project = place.project.id if place.project else ""
    found = [p for p in map(_load, proposal_files()) if p and (p.project == project or p.is_for_anywhere)]
    return sorted((p for p in found if decided_too or p.status == "proposed"), key=lambda proposal: proposal.created)


def find(place: Place, id: str) -> Proposal:
    for proposal in at(place, decided_too=True):
        if proposal.id == id:
            return proposal
    raise SlaError(f"There is no proposal {id!r} for this project. `sla proposals` shows the ids.")

"""Counts what a run has read, what it has left for later, and what it could not read."""

from dataclasses import dataclass, field

from sla.runtime import paths


@dataclass
class Coverage:
    """`projects` has, by id, the counts of `conversations`, `characters` and `pending` conversations.

    `days` is how far back a project's first run has looked, if that has left older conversations out.
    """

    projects: dict[str, dict[str, int]] = field(default_factory=dict)
    days: int = 0
    files: int = 0
    pending_files: int = 0
    skipped: list[dict[str, str]] = field(default_factory=list)
    errors: list[dict[str, str]] = field(default_factory=list)

    def count(self, project: str, **amounts: int) -> None:
        counts = self.projects.setdefault(project, {"conversations": 0, "characters": 0, "pending": 0})
        for key, amount in amounts.items():
            counts[key] += amount

    def error(self, source: str, reason: str | OSError, project: str = "") -> None:
        """Records that a source could not be read."""
        if isinstance(reason, OSError):
            reason = reason.strerror or str(reason)
        error = {"source": paths.tilde(source), "reason": reason, "project": project}
        if error not in self.errors:
            self.errors.append(error)

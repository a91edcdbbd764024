"""What the keeper knows from one run to the next, and the report that each run leaves."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from sla.core.state_file import OnDamage, StateFile
from sla.core.wording import plural
from sla.runtime import files, ids
from sla.runtime.paths import Profile
from sla.store import journal
from sla.store.facts import shorten

MAX_REPORTED = 50
MAX_APPLIED = 5_000
_DONE = {"archive": "archived", "correct": "corrected", "merge": "merged", "add": "given triggers", "keep": "kept"}
_DONE |= {"propose": "proposed", "report": "left for a closer look", "observe": "counted toward a skill"}
_DONE |= {"tighten": "tightened", "fold": "folded", "promote": "promoted"}


@dataclass
class KeeperResult:
    """`unjudged` counts the facts that the model has yet to see as they are now."""

    findings: list[dict[str, str]] = field(default_factory=list)
    facts: int = 0
    calls: int = 0
    unjudged: int = 0
    dry_run: bool = False
    change: str | None = None
    skipped: list[dict[str, str]] = field(default_factory=list)
    dropped: list[dict[str, str]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        counts = Counter(finding["action"] for finding in self.findings)
        done = ", ".join(f"{count:,} {self._done(action)}" for action, count in counts.most_common())
        return f"{plural(self.facts, 'fact')} checked: {done or 'nothing to do'}"

    def _done(self, action: str) -> str:
        return "would be " * self.dry_run + _DONE[action]

    def _line(self, finding: dict[str, str]) -> str:
        done = self._done(finding["action"]) + (
            f" as {finding['proposal']}" if "proposal" in finding and not self.dry_run else ""
        )
        parts = [
            f"{finding['id']} ({finding['project']}, {finding['kind']}) {done}: {shorten(finding.get('text', ''), 160)}"
        ]
        parts += [
            shorten(finding["reason"], 400),
            *([f"Now: {shorten(finding['result'], 200)}"] if "result" in finding else []),
        ]
        return "\n    ".join(part.rstrip() for part in parts)

    def lines(self, limit: int | None = None) -> list[str]:
        """Triggers are only counted."""
        listed = [each for each in self.findings if each["kind"] != "triggers"]
        lines = [self._line(each) for each in listed[:limit]]
        lines += [f"And {len(listed) - len(lines):,} more."] * (len(listed) > len(lines))
        return lines + [f"Skipped {each['project']}: {each['reason']}." for each in self.skipped]


@dataclass
class Notes:
    """`judged` has, for each store, the state in which the model saw each fact. `kept` names its false alarms."""

    judged: dict[str, dict[str, str]] = field(default_factory=dict)
    kept: dict[str, str] = field(default_factory=dict)
    applied: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, profile: Profile) -> "Notes":
        return _FILE.read(profile.path("keeper", "notes.json")) or cls()

    def store(self, profile: Profile) -> None:
        self.applied = self.applied[-MAX_APPLIED:]
        _FILE.write(profile.path("keeper", "notes.json"), self)


_FILE = StateFile(Notes, OnDamage.RESET)


def report_path(profile: Profile) -> str:
    return profile.path("keeper", "report.md")


def write_report(profile: Profile, outcome: KeeperResult) -> None:
    lines = [f"# Clean-up of {ids.timestamp()}", "", f"{outcome.summary}.", ""]
    lines += [f"- {line}" for line in [*outcome.lines(MAX_REPORTED), *(f"No model: {each}" for each in outcome.errors)]]
    lines += ["", f"`sla undo {outcome.change}` takes all of it back."] * bool(outcome.change)
    files.make_folders(profile.path("keeper"))
    files.replace(report_path(profile), ("\n".join(lines).rstrip() + "\n").encode("utf-8", "replace"))


def last_report(profile: Profile) -> dict[str, Any] | None:
    lines = files.read_text(report_path(profile)).splitlines()
    if len(lines) < 3 or not lines[0].strip():
        return None
    change = lines[-1].removeprefix("`sla undo ").partition("`")[0]
    is_undone = lines[-1].startswith("`sla undo ") and _is_undone(profile, change)
    return {"time": lines[0].split()[-1], "summary": lines[2], "undone": is_undone, "path": report_path(profile)}


def _is_undone(profile: Profile, change: str) -> bool:
    later = takewhile(lambda entry: entry.id != change, journal.entries(profile))
    return any(entry.undoes == change for entry in later)

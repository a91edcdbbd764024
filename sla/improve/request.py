"""What a run is asked to look at, and how much it may read."""

import re
import shlex
import time
from dataclasses import dataclass, fields
from datetime import date, datetime, timedelta

from sla.core import config
from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.runtime import ids

DAY = 86_400


@dataclass(frozen=True)
class Limits:
    days: int
    conversations: int
    characters: int
    conversation_characters: int
    workers: int

    @classmethod
    def load(cls, workspace: Workspace) -> "Limits":
        keys = [f"improve.{each.name}" for each in fields(cls)]
        return cls(*(workspace.settings.number(key) or int(config.SETTINGS[key].default) for key in keys))


@dataclass(frozen=True)
class Request:
    """`since` and `until` are as the user gave them, so that the same command is the same request a day later."""

    since: str
    until: str
    projects: list[str]
    everything: bool
    audit: bool

    @property
    def looks_again(self) -> bool:
        return bool(self.since or self.until or self.projects or self.everything)

    @property
    def key(self) -> str:
        return ids.digest(repr(self))

    def command(self, names: dict[str, str]) -> str:
        words = [*["--since", self.since] * bool(self.since), *["--until", self.until] * bool(self.until)]
        words += [word for id in self.projects for word in ("--project", names.get(id, id))]
        return shlex.join(["sla", "improve", *words, *["--all"] * self.everything, *["--audit"] * self.audit])

    def span(self, days: int) -> tuple[float, float]:
        until = _moment(self.until, "--until", ends_day=True) if self.until else float("inf")
        default = 0 if self.everything else max(0, min(until, time.time()) - min(days, 10**6) * DAY)
        since = _moment(self.since, "--since") if self.since else default
        if since >= until:
            raise SlaError("--since is not before --until, so there is nothing between them. Swap or widen them.")
        return since, until


def _moment(given: str, option: str, *, ends_day: bool = False) -> float:
    if ago := re.fullmatch(r"(\d{1,5})([hdw])", given):
        return time.time() - int(ago[1]) * {"h": 3_600, "d": DAY, "w": 7 * DAY}[ago[2]]
    try:
        if len(given) > len("2026-01-31"):
            return datetime.fromisoformat(given).timestamp()
        return datetime.combine(date.fromisoformat(given) + timedelta(ends_day), datetime.min.time()).timestamp()
    except (ValueError, OverflowError, OSError):
        forms = "a date such as 2026-01-31, a time such as 2026-01-31T14:00, or an age such as 12h, 14d or 3w"
        raise SlaError(f"{option} cannot be {given[:40]!r}. Give {forms}.") from None

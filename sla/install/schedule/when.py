"""A day of the week and a local time."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from sla.core.errors import SlaError
from sla.core.workspace import Workspace

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_FORM = r"(?ai)([a-z]{3,}?)s?,?\s+(?:at\s+)?(\d\d?)(?::([0-5]\d))?\s*([ap]m)?"


@dataclass(frozen=True)
class When:
    day: str
    hour: int
    minute: int

    def __str__(self) -> str:
        return f"{self.day} {self.hour:02}:{self.minute:02}"

    @property
    def phrase(self) -> str:
        return f"{self.day}s at {self.hour:02}:{self.minute:02}"

    @property
    def days_after_sunday(self) -> int:
        return (DAYS.index(self.day) + 1) % 7

    def latest(self, now: float) -> float:
        return max(moment for moment in self._around(now) if moment <= now)

    def next(self, now: float) -> float:
        return min(moment for moment in self._around(now) if moment > now)

    def _around(self, now: float) -> list[float]:
        # Counted on the wall clock, since a week in which the clocks change is not 168 hours long.
        today = datetime.fromtimestamp(now).replace(hour=self.hour, minute=self.minute, second=0, microsecond=0, fold=0)
        this_week = today + timedelta(days=DAYS.index(self.day) - today.weekday())
        return [(this_week + timedelta(weeks=weeks)).timestamp() for weeks in (-1, 0, 1)]


def parse(text: str) -> When:
    if found := re.fullmatch(_FORM, " ".join(text.split())):
        name, hour, minute, half = found[1].capitalize(), int(found[2]), found[3], (found[4] or "").lower()
        day = next((day for day in DAYS if day.startswith(name)), None)
        if day and half and 1 <= hour <= 12:
            return When(day, hour % 12 + 12 * (half == "pm"), int(minute or 0))
        if day and minute and not half and hour < 24:
            return When(day, hour, int(minute))
    raise SlaError(
        f"schedule.when takes a day of the week and a time, not {text!r}. "
        'Correct it like this: `sla config set schedule.when "Friday 17:30"`.'
    )


def configured(workspace: Workspace) -> When:
    return parse(str(workspace.settings.get("schedule.when")))

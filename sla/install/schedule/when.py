"""Parses the setting `schedule.when`, a day of the week and a local time, and finds when that time comes round."""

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
        """The last time that it came round, in seconds."""
        return max(moment for moment in self._around(now) if moment <= now)

    def next(self, now: float) -> float:
        return min(moment for moment in self._around(now) if moment > now)

    def _around(self, now: float) -> list[float]:
        # This uses local dates, because a week with a daylight saving change is not 168 hours long.
        today = datetime.fromtimestamp(now).replace(hour=self.hour, minute=self.minute, second=0, microsecond=0, fold=0)
        this_week = today + timedelta(days=DAYS.index(self.day) - today.weekday())
        return [(this_week + timedelta(weeks=weeks)).timestamp() for weeks in (-1, 0, 1)]


def parse(text: str) -> When:
    """Accepts forms such as "Friday 17:30" and "sundays at 9pm"."""
    found = re.fullmatch(_FORM, " ".join(text.split()))
    if found:
        name, hour_digits, minute_digits, am_or_pm = found.groups()
        day = next((day for day in DAYS if day.startswith(name.capitalize())), None)
        hour = int(hour_digits)
        if day and am_or_pm and 1 <= hour <= 12:
            hour %= 12
            if am_or_pm.lower() == "pm":
                hour += 12
            return When(day, hour, int(minute_digits or 0))
        if day and minute_digits and not am_or_pm and hour < 24:
            return When(day, hour, int(minute_digits))
    raise SlaError(
        f"schedule.when takes a day of the week and a time, not {text!r}. "
        'Correct it like this: `sla config set schedule.when "Friday 17:30"`.'
    )


def configured(workspace: Workspace) -> When:
    return parse(str(workspace.settings.get("schedule.when")))

"""Whether this week's run is done, and from when on an agent's start should make up for it."""

import time
from contextlib import suppress
from typing import Any

from sla.core import files
from sla.install.schedule import record, when
from sla.install.schedule.when import When

# The wait after each start by an agent that did not finish the week's run. After the last, it waits for the next week.
RETRY_SECONDS = (0, 6 * 3_600, 24 * 3_600)
# `sla.hook.schedule` reads this file, which holds a time in seconds and exists only while the schedule is on.
ALARM = "missed-after"


def applied() -> When:
    """A changed setting counts once the scheduler has been told."""
    job = record.load()
    return when.parse(job.when) if job else when.configured()


def upcoming() -> float:
    return applied().next(time.time())


def runs() -> dict[str, Any]:
    """When a run `ended` and when one was `done` in full, the `error` since, and the `tries` of one `week`."""
    stored = files.read_object(record.path("runs.json"))
    return {key: value for key, value in stored.items() if isinstance(value, str if key == "error" else int | float)}


def is_due() -> bool:
    """Also true before the first run, so a job that fires always has work. Nothing has been missed then."""
    now = time.time()
    return not applied().latest(now) <= runs().get("done", 0) <= now


def mark_done(*, fully: bool = True) -> None:
    """A run that lacked its model stays due, for an agent's start to finish with that agent's login."""
    now = time.time()
    _note(ended=now, fully=fully, error="", **({"done": now} if fully else {}))
    reset_alarm()


def mark_begun(*, by_agent: bool) -> None:
    """Counted beforehand, so that a run which is killed backs off too."""
    _note(week=applied().latest(time.time()), tries=_tries() + by_agent)
    reset_alarm()


def mark_failed(error: str) -> None:
    _note(error=error)


def alarm() -> int | None:
    with suppress(ValueError):
        return int(files.read_text(record.path(ALARM)))
    return None


def set_alarm(seconds: float) -> None:
    files.replace(record.path(ALARM), b"%d\n" % seconds)


def reset_alarm() -> None:
    if not record.exists():
        return
    now, tries = time.time(), _tries()
    retry = now + RETRY_SECONDS[tries] if is_due() and tries < len(RETRY_SECONDS) else float("inf")
    set_alarm(min(retry, upcoming()))


def _tries() -> int:
    stored = runs()
    return int(stored.get("tries", 0)) if stored.get("week") == applied().latest(time.time()) else 0


def _note(**news: object) -> None:
    files.write_json(record.path("runs.json"), runs() | news)

"""Whether this week's run is done, and from when on an agent's start should make up for it."""

import time
from contextlib import suppress
from typing import TypedDict

from sla.core.state_file import OnDamage, StateFile
from sla.core.workspace import Workspace
from sla.install.schedule import record, when
from sla.install.schedule.when import When
from sla.runtime import files

# The wait after each start by an agent that did not finish the week's run. After the last, it waits for the next week.
RETRY_SECONDS = (0, 6 * 3_600, 24 * 3_600)
# `sla.core.chores` reads this file, which holds a time in seconds and exists only while the schedule is on.
ALARM = "missed-after"


class Runs(TypedDict, total=False):
    """What the recent runs did. Times are in seconds."""

    ended: float  # When the last run ended.
    fully: bool  # Whether that run was complete.
    done: float  # When the last complete run ended.
    error: str  # Why a run has failed since the last one ended.
    week: float  # The scheduled time that `tries` belongs to.
    tries: int  # How often an agent's start has begun that week's run.


_RUNS_FILE = StateFile(Runs, OnDamage.SKIP_ENTRY)


def applied(workspace: Workspace) -> When:
    """A changed setting counts once the scheduler has been told."""
    job = record.load()
    return when.parse(job.when) if job else when.configured(workspace)


def upcoming(workspace: Workspace) -> float:
    return applied(workspace).next(time.time())


def runs() -> Runs:
    return _RUNS_FILE.read(record.path("runs.json")) or Runs()


def is_due(workspace: Workspace) -> bool:
    """Also true before the first run, so a job that fires always has work. Nothing has been missed then."""
    now = time.time()
    return not applied(workspace).latest(now) <= runs().get("done", 0) <= now


def mark_done(workspace: Workspace, *, fully: bool = True) -> None:
    """A run that lacked its model stays due, for an agent's start to finish with that agent's login."""
    now = time.time()
    update = Runs(ended=now, fully=fully, error="")
    if fully:
        update["done"] = now
    _update_runs(update)
    reset_alarm(workspace)


def mark_begun(workspace: Workspace, *, by_agent: bool) -> None:
    """Counted beforehand, so that a run which is killed backs off too."""
    tries = _tries(workspace)
    if by_agent:
        tries += 1
    _update_runs(Runs(week=applied(workspace).latest(time.time()), tries=tries))
    reset_alarm(workspace)


def mark_failed(error: str) -> None:
    _update_runs(Runs(error=error))


def alarm() -> int | None:
    with suppress(ValueError):
        return int(files.read_text(record.path(ALARM)))
    return None


def set_alarm(seconds: float) -> None:
    files.replace(record.path(ALARM), b"%d\n" % seconds)


def reset_alarm(workspace: Workspace) -> None:
    if not record.exists():
        return
    now, tries = time.time(), _tries(workspace)
    retry = now + RETRY_SECONDS[tries] if is_due(workspace) and tries < len(RETRY_SECONDS) else float("inf")
    set_alarm(min(retry, upcoming(workspace)))


def _tries(workspace: Workspace) -> int:
    stored = runs()
    if stored.get("week") != applied(workspace).latest(time.time()):
        return 0
    return stored.get("tries", 0)


def _update_runs(update: Runs) -> None:
    _RUNS_FILE.write(record.path("runs.json"), runs() | update)

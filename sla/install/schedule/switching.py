"""Turns the job on and off. The setting `schedule.enabled` is the caller's to change."""

import os
import time
from dataclasses import dataclass, replace

from sla.core import lock
from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.install.schedule import job, record, schedulers, timing, variables
from sla.install.schedule.record import JobRecord
from sla.install.schedule.schedulers import Scheduler
from sla.install.schedule.when import When
from sla.runtime import files

_LOCK = "schedule.lock"


@dataclass(frozen=True)
class Outlook:
    """What turning on would do, found without writing. `scheduler` is None where none would take the job."""

    scheduler: Scheduler | None
    is_current: bool
    refusal: str = ""


def outlook(when: When) -> Outlook:
    refusals, before = [], record.load()
    is_noted = before is not None and before.when == str(when) and timing.alarm() is not None
    for scheduler in _in_order(before).values():
        try:
            if scheduler.is_available():
                scheduler.preview(when)
                return Outlook(scheduler, scheduler.is_current(when) and is_noted)
        except SlaError as error:
            refusals.append(str(error))
    return Outlook(None, is_noted, " ".join(refusals))


def turn_on(workspace: Workspace, when: When) -> JobRecord:
    """A scheduler's refusal is in the record, and no error: agents' starts then stand in for it."""
    with lock.held(name=_LOCK):
        before = record.load() or JobRecord("")
        job.write_script()
        noted = replace(before, when=str(when), variables=variables.to_note(before.variables))
        noted.store()
        # A run that was missed stays missed, and a fresh install has missed none.
        alarm = timing.alarm()
        if alarm is None or (before.when != noted.when and alarm > time.time()):
            timing.set_alarm(timing.upcoming(workspace))
        placed = _place(when, noted)
        placed.store()
        return placed


def _in_order(before: JobRecord | None) -> dict[str, Scheduler]:
    """The one that has the job keeps it, so that a cron which is installed later does not make a second."""
    return dict(sorted(schedulers.here().items(), key=lambda pair: not before or pair[0] != before.scheduler))


def _place(when: When, noted: JobRecord) -> JobRecord:
    refusals = []
    for name, scheduler in _in_order(noted).items():
        made = [new for path in scheduler.own_files() for new in files.missing_folders(os.path.dirname(path))]
        try:
            if not scheduler.is_available():
                continue
            if not scheduler.is_current(when):
                scheduler.add(when)
        except (SlaError, OSError) as error:
            refusals.append(_sentence(error))
            files.remove_empty(made)
            continue
        _remove(keep=name)
        return replace(noted, scheduler=name, refusal="", folders=sorted({*noted.folders, *made}))
    has_old_job = schedulers.here().get(noted.scheduler) in holders()
    return replace(noted, scheduler=noted.scheduler if has_old_job else "", refusal=" ".join(refusals))


def holders() -> list[Scheduler]:
    """The schedulers that have the job, or that were given it and cannot be asked."""
    found, noted = [], record.load() or JobRecord("")
    for name, scheduler in schedulers.here().items():
        try:
            found += [scheduler] if scheduler.has_job() else []
        except SlaError:
            found += [scheduler] if name == noted.scheduler else []
    return found


def turn_off() -> str:
    """Returns why an entry had to stay, if one did. Without its script and record, it does nothing."""
    with lock.held(name=_LOCK):
        noted, trouble = record.load() or JobRecord(""), _remove()
        for name in (timing.ALARM, "job.json", os.path.basename(job.script_path())):
            files.remove(record.path(name))
        files.remove_empty([*noted.folders, record.path()])
    advice = "sla's entry stays there, and does nothing. `sla schedule off` tries again."
    return f"{trouble} {advice}" if trouble else ""


def _remove(keep: str = "") -> str:
    troubles = []
    for scheduler in holders():
        try:
            if scheduler is not schedulers.here().get(keep):
                scheduler.remove()
        except (SlaError, OSError) as error:
            troubles.append(_sentence(error))
    return " ".join(troubles)


def _sentence(error: SlaError | OSError) -> str:
    return f"Cannot write {error.filename}: {error.strerror}." if isinstance(error, OSError) else str(error)

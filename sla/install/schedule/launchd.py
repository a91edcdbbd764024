"""Schedules the job as a macOS launch agent, see launchd.plist(5). It runs in the login session, with the keychain."""

import os
import plistlib
from contextlib import suppress

from sla.core.errors import SlaError
from sla.install.schedule import job, programs
from sla.install.schedule.when import When
from sla.runtime import files, paths

TITLE = "launchd"


def location() -> str:
    return paths.tilde(_path())


def own_files() -> list[str]:
    return [_path()]


def is_available() -> bool:
    return bool(programs.find("launchctl"))


def has_job() -> bool:
    return os.path.exists(_path())


def is_current(when: When) -> bool:
    if files.read_text(_path()) != preview(when):
        return False
    return programs.attempt("launchctl", "print", _target()).returncode == 0


def preview(when: When) -> str:
    agent = {
        "Label": _label(),
        "ProgramArguments": ["/bin/sh", job.script_path()],
        # Unlike cron, launchd runs a job on waking if its time passed during sleep.
        "StartCalendarInterval": {"Weekday": when.days_after_sunday, "Hour": when.hour, "Minute": when.minute},
        "ProcessType": "Background",
    }
    try:
        return plistlib.dumps(agent).decode()
    except ValueError as error:
        raise SlaError(f"A launch agent cannot hold the path {job.home()!r}.") from error


def add(when: When) -> None:
    _unload()  # launchd reads the file only on loading it, and refuses to load a label twice.
    files.make_folders(os.path.dirname(_path()), 0o777)
    files.replace(_path(), preview(when).encode(), 0o644)
    try:
        programs.run("launchctl", "bootstrap", _domain(), _path())
    except SlaError:
        files.remove(_path())
        raise


def remove() -> None:
    _unload()
    files.remove(_path())


def _unload() -> None:
    with suppress(SlaError):
        programs.attempt("launchctl", "bootout", _target())


def _label() -> str:
    return f"local.{job.name()}"


def _path() -> str:
    return os.path.join(paths.user_home(), "Library", "LaunchAgents", f"{_label()}.plist")


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _target() -> str:
    return f"{_domain()}/{_label()}"

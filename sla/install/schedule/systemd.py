"""Schedules the job as a systemd user timer.

https://www.freedesktop.org/software/systemd/man/systemd.timer.html
"""

import os
from contextlib import suppress

from sla.core.errors import SlaError
from sla.install.schedule import job, programs
from sla.install.schedule.when import When
from sla.runtime import files, paths

TITLE = "a systemd user timer"


def location() -> str:
    return paths.tilde(own_files()[0])


def own_files() -> list[str]:
    """The timer and the service. Existing files win, because not every shell has the same XDG_CONFIG_HOME."""
    homes = filter(os.path.isabs, [os.environ.get("XDG_CONFIG_HOME", ""), os.path.join(paths.user_home(), ".config")])
    stems = [os.path.join(home, "systemd", "user", job.name()) for home in homes]
    stem = next((stem for stem in stems if os.path.exists(stem + ".timer")), stems[0])
    return [stem + ".timer", stem + ".service"]


def is_available() -> bool:
    """Asks systemd itself, because containers often have `systemctl` without a running systemd."""
    with suppress(SlaError):
        return _succeeds("show-environment")
    return False


def has_job() -> bool:
    return any(map(os.path.exists, own_files()))


def is_current(when: When) -> bool:
    is_written = [files.read(path) for path in own_files()] == [os.fsencode(unit) for unit in _units(when)]
    return is_written and _succeeds("is-enabled", _timer())


def preview(when: When) -> str:
    return "".join(_units(when))


def add(when: When) -> None:
    for path, unit in zip(own_files(), _units(when), strict=True):
        files.make_folders(os.path.dirname(path), 0o777)
        files.replace(path, os.fsencode(unit), 0o644)
    try:
        programs.run("systemctl", "--user", "daemon-reload")
        programs.run("systemctl", "--user", "enable", "--now", _timer())
    except SlaError:
        remove()
        raise


def remove() -> None:
    """Deletes the files even if systemd cannot be reached, as under `su`."""
    timer, service = own_files()
    link = os.path.join(os.path.dirname(timer), "timers.target.wants", _timer())
    with suppress(SlaError):
        _succeeds("disable", "--now", _timer())
    for path in (link, timer, service):
        files.remove(path)
    files.remove_empty([os.path.dirname(link)])
    with suppress(SlaError):
        _succeeds("daemon-reload")


def _timer() -> str:
    return f"{job.name()}.timer"


def _succeeds(*arguments: str) -> bool:
    return programs.attempt("systemctl", "--user", *arguments).returncode == 0


def _units(when: When) -> tuple[str, str]:
    head = f"[Unit]\nDescription={job.DESCRIPTION}\n\n"
    calendar = f"{when.day[:3]} *-*-* {when.hour:02}:{when.minute:02}:00"
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$", "\n": "\\n", "\r": "\\r"}
    script = job.script_path().translate(str.maketrans(escapes))
    return (
        f"{head}[Timer]\nOnCalendar={calendar}\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n",
        # The dash keeps the unit from failing if the script has been deleted.
        f'{head}[Service]\nType=oneshot\nExecStart=-/bin/sh "{script}"\n',
    )

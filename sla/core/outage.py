"""Whether learning has stopped for good, and whether the user has been told.

The marks are empty files, because a full disk usually has room for those. Where sla's home cannot take even that, they
go to a private temporary folder.
"""

from __future__ import annotations

import os
import time

from sla.core import spool
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile

NOTICE = "sla: your agents' memory is not working, so nothing is being learned. Run `sla doctor`."
LAUNCHER_NOTICE = NOTICE + " If that command is gone too, run the installer of sla again."
# Prompts whose hooks have done nothing but give up for this long are stuck, and not just on a busy machine.
LATE_SECONDS = 600
LATE_HOOKS = 3
# A failure that was told of in one checkout is not told of again in another for this long.
ELSEWHERE_SECONDS = 86_400
_TOLD = "outage-told-"
# The launcher makes these two as well.
DRAIN_FAILED = "outage-drain"
TOLD_BY_LAUNCHER = _TOLD + "by-launcher"
_LATE = "outage-late"


def _set(name: str) -> None:
    try:
        files.append(paths.home(name), b"")
    except OSError:
        try:
            spool.write_privately(lambda folder: files.append(os.path.join(folder, name), b""))
        except OSError:
            pass  # With no place for a mark, being told twice is better than never.


def _clear(name: str, folders: list[str]) -> None:
    for folder in folders:
        try:
            os.unlink(os.path.join(folder, name))
        except OSError:
            pass


def note_drain(*, failed: bool) -> None:
    if failed:
        _set(DRAIN_FAILED)
    else:
        _clear(DRAIN_FAILED, [paths.home(), *spool.private_folders()])


def note_late() -> None:
    """A prompt's hook gave up. The file has the times of the first and the last few since one finished."""
    times = _late_times()
    kept = [*times[:1], *times[1:][-LATE_HOOKS:], int(time.time())]
    try:
        files.replace(paths.home(_LATE), " ".join(map(str, kept)).encode())
    except OSError:
        pass


def _late_times() -> list[int]:
    return [int(word) for word in files.read_text(paths.home(_LATE)).split() if word.isdecimal()]


def mark_paths(folder: str) -> list[str]:
    """The marks in sla's home that a hook in this folder has to act on."""
    return [paths.home(name) for name in _names_that_matter(folder)]


def _names_that_matter(folder: str) -> list[str]:
    return [DRAIN_FAILED, TOLD_BY_LAUNCHER, _LATE, _TOLD + ids.digest(folder)]


class Outage:
    """The marks as one hook finds them. `folder` is where its agent works."""

    def __init__(self, folder: str, private_folders: list[str]) -> None:
        self._folders = [paths.home(), *private_folders]
        self._folder = folder
        self._own_mark = _TOLD + ids.digest(folder)
        self.look_again()

    def look_again(self) -> None:
        found = ((name, folder) for folder in self._folders for name in files.names(folder))
        self._marks = {name: os.path.join(folder, name) for name, folder in found if name.startswith("outage-")}

    def is_clear(self) -> bool:
        """Whether the hook has no failure to tell of, and no mark to take away."""
        return self._marks.keys().isdisjoint(_names_that_matter(self._folder))

    def drain_has_failed(self) -> bool:
        return DRAIN_FAILED in self._marks

    def hooks_are_stuck(self) -> bool:
        times = _late_times() if _LATE in self._marks else []
        return len(times) >= LATE_HOOKS and times[-1] - times[0] > LATE_SECONDS

    def was_told(self) -> bool:
        if self._own_mark in self._marks:
            return True
        return any(name.startswith(_TOLD) and _age(path) < ELSEWHERE_SECONDS for name, path in self._marks.items())

    def note_told(self) -> None:
        _set(self._own_mark)

    def note_working(self) -> None:
        """Another checkout's mark stays, since what fails there may fail still."""
        for name in self._marks.keys() & {self._own_mark, TOLD_BY_LAUNCHER, _LATE}:
            _clear(name, self._folders)


def _age(path: str) -> float:
    try:
        return abs(time.time() - os.path.getmtime(path))
    except OSError:
        return float("inf")


def write_error(profile: Profile) -> str:
    """Why a turn or a save could not be stored at this moment, if there is a reason."""
    for folder in (profile.path("queue", "open"), paths.home("spool")):
        missing = files.missing_folders(folder)
        path = files.temporary_name(os.path.join(folder, "probe"), ids.new_id())
        try:
            files.make_folders(folder)
            files.append(path, b"Is there room?")
        except OSError as error:
            return f"Cannot write in {folder}: {error.strerror}."
        finally:
            _clear(os.path.basename(path), [folder])
            files.remove_empty(missing)
    return ""

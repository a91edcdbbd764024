"""Saves that wait for a process that can write to the store."""

import os
import time
from collections.abc import Callable

from sla.core.errors import DiskError
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile


def _temporary_folders() -> list[str]:
    """Outside the home, for sandboxes. /tmp comes first because two agents need not agree on TMPDIR."""
    name = f"sla-{ids.digest(os.path.realpath(paths.home()), 12)}"
    roots = ["/tmp" if os.name == "posix" else None, os.environ.get("TMPDIR"), os.environ.get("TEMP")]
    return [os.path.join(root, name) for root in dict.fromkeys(roots) if root]


def _is_private(folder: str) -> bool:
    """Anyone can make a folder of this name in /tmp; only the user's own, closed to others, counts."""
    try:
        found = os.lstat(folder)
    except OSError:
        return False
    is_folder = found.st_mode & 0o170000 == 0o040000
    return is_folder and (not hasattr(os, "getuid") or (found.st_uid == os.getuid() and not found.st_mode & 0o077))


def private_folders() -> list[str]:
    return [folder for folder in _temporary_folders() if _is_private(folder)]


def write_privately(write: Callable[[str], object]) -> str:
    """Calls `write` with one private temporary folder after another, and returns the one in which it succeeded."""
    failure = OSError("no private temporary folder")
    for folder in _temporary_folders():
        try:
            files.make_folders(folder)
            if _is_private(folder):
                write(folder)
                return folder
        except OSError as error:
            failure = error
    raise failure


def _number_of(job: str) -> int:
    number = os.path.basename(job).partition("-")[0]
    return int(number) if number.isdecimal() and len(number) <= 20 else 0


def _write(profile: Profile, folder: str, job: dict[str, object]) -> str:
    """Any profile's command may take it in, and its folder may not be bound by then."""
    # A job's number is above those that wait, even if the clock has gone back.
    number = max([time.time_ns(), *(_number_of(each) + 1 for each in waiting())])
    path = os.path.join(folder, f"{number}-{ids.new_id()}.json")
    files.write_json(path, {**job, "profile": profile.name})
    return path


def add(profile: Profile, job: dict[str, object]) -> str:
    """Returns the job's file."""
    return _write(profile, paths.home("spool"), job)


def add_from_sandbox(profile: Profile, job: dict[str, object]) -> str:
    try:
        return write_privately(lambda folder: _write(profile, folder, job))
    except OSError as error:
        raise DiskError(f"{paths.home()} or a temporary folder", error) from error


def folders() -> list[str]:
    """Every folder in which a save may wait."""
    return [paths.home("spool"), *_temporary_folders()]


def waiting(private: list[str] | None = None) -> list[str]:
    """Oldest first. `private` is for a caller that has `private_folders()` at hand."""
    folders = [paths.home("spool"), *(private_folders() if private is None else private)]
    jobs = (os.path.join(folder, name) for folder in folders for name in files.names(folder, ".json"))
    return sorted((job for job in jobs if os.path.isfile(job) and not os.path.islink(job)), key=_number_of)


def tidy() -> None:
    files.remove_empty(_temporary_folders())

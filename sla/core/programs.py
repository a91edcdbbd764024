"""Finds the executables of other programs, such as git."""

import errno
import os
from collections.abc import Iterable


def find(name: str, path: str | None = None, also: Iterable[str] = ()) -> str:
    """The path of a program on the given PATH (or ours) or in the folders `also`, or an empty string.

    Relative entries are ignored, because they could run a file of the project.
    """
    folders = (os.environ.get("PATH", "") if path is None else path).split(os.pathsep)
    # Given a bare name, Windows would look in the working folder first, and with a folder it would add no extension.
    endings = os.environ.get("PATHEXT", ".EXE").split(os.pathsep) if os.name == "nt" else [""]
    for folder in filter(os.path.isabs, [*folders, *also]):
        for ending in endings:
            candidate = os.path.join(folder, name + ending)
            if os.path.isfile(candidate) and os.access(candidate, os.X_OK):
                return candidate
    return ""


def required(name: str) -> str:
    """Like `find`, but raises the FileNotFoundError that starting a missing program would."""
    found = find(name, os.environ.get("PATH", os.defpath))
    if not found:
        raise FileNotFoundError(errno.ENOENT, "it is not on PATH", name)
    return found

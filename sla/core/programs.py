"""Finds other programs."""

import errno
import os
from collections.abc import Iterable


def find(name: str, path: str | None = None, also: Iterable[str] = ()) -> str:
    """On that PATH or ours, and then in `also`. Never by a relative entry, which would run a project's file."""
    folders = (os.environ.get("PATH", "") if path is None else path).split(os.pathsep)
    # Given a bare name, Windows would look in the working folder first, and with a folder it would add no extension.
    endings = os.environ.get("PATHEXT", ".EXE").split(os.pathsep) if os.name == "nt" else [""]
    candidates = (os.path.join(f, name + ending) for f in [*folders, *also] if os.path.isabs(f) for ending in endings)
    return next((each for each in candidates if os.path.isfile(each) and os.access(each, os.X_OK)), "")


def required(name: str) -> str:
    """For a command's first word. It fails as starting a missing program does."""
    if not (found := find(name, os.environ.get("PATH", os.defpath))):
        raise FileNotFoundError(errno.ENOENT, "it is not on PATH", name)
    return found

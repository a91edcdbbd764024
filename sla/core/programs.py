"""Finds other programs."""

import os
import shutil
from collections.abc import Iterable


def find(name: str, path: str | None = None, also: Iterable[str] = ()) -> str:
    """On that PATH or ours, and then in `also`. Never by a relative entry, which would run a project's file."""
    folders = (os.environ.get("PATH", "") if path is None else path).split(os.pathsep)
    # Given a bare name, Windows would look in the working folder first, and with a folder it would add no extension.
    endings = os.environ.get("PATHEXT", ".EXE").split(os.pathsep) if os.name == "nt" else [""]
    candidates = (os.path.join(f, name + ending) for f in [*folders, *also] if os.path.isabs(f) for ending in endings)
    return next(filter(None, map(shutil.which, candidates)), "")

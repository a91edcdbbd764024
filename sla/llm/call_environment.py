"""The temporary folder, the environment variables and the program that a call to a model runs with."""

import glob
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sla import agents
from sla.core import off, programs

PREFIX = "sla-call-"
_ABANDONED_SECONDS = 86_400
# These are set by agents that have no adapter, or would lead the program back to the project.
_ALWAYS_REMOVED = ("AGENT", "AI_AGENT", "OLDPWD", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def make_folders() -> tuple[Path, Path]:
    """Returns a private temporary folder, and an empty folder inside it to run the program in."""
    _remove_abandoned()
    # Agents name their session folders after a slug of this path, which leaves a name of this form unchanged.
    scratch = Path(tempfile.gettempdir()).resolve() / f"{PREFIX}{os.urandom(6).hex()}"
    scratch.mkdir(0o700)
    (scratch / "in").mkdir(0o700)
    # Agents search parent folders for config up to a repository's root. Anyone can write to the system's temporary
    # folder, so an empty repository ends the search here.
    for name in ("objects", "refs"):
        (scratch / ".git" / name).mkdir(parents=True)
    (scratch / ".git" / "HEAD").write_bytes(b"ref: refs/heads/main\n")
    return scratch, scratch / "in"


def _remove_abandoned() -> None:
    """Removes the folders of earlier calls whose watchdog died too, as in a power cut."""
    for path in glob.glob(os.path.join(glob.escape(tempfile.gettempdir()), PREFIX + "[0-9a-f]" * 12)):
        with suppress(OSError):
            if time.time() - os.lstat(path).st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path)


def variables(environment: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Returns the environment without the variables that would make the program part of an agent's conversation."""
    removed = set(_ALWAYS_REMOVED)
    for name in agents.names():
        hooks = agents.hooks(name)
        removed.update(hooks.VARIABLES, hooks.CONVERSATION_VARIABLES, agents.headless(name).child_variables)
    kept = {name: value for name, value in environment.items() if name not in removed}
    return kept | {"PWD": str(folder), off.OWN_CALL_VARIABLE: "1"}


def find_program(names: tuple[str, ...], environment: Mapping[str, str]) -> str:
    """Returns the path of the first of these programs that is installed, or an empty string."""
    # Installers put agents in ~/.local/bin, which is not on the short PATH of a desktop app or a scheduler.
    extra_folders = []
    if environment.get("HOME"):
        extra_folders.append(os.path.join(environment["HOME"], ".local", "bin"))
    for name in names:
        path = programs.find(name, environment.get("PATH", os.defpath), extra_folders)
        if path:
            return path
    return ""

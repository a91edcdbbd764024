"""The folder and the variables that a call runs with."""

import glob
import os
import secrets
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
# The marks of agents that have no adapter, and what would lead a program back to the project.
_ALWAYS_REMOVED = ("AGENT", "AI_AGENT", "OLDPWD", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def make() -> tuple[Path, Path]:
    """A private folder, and an empty one inside it to run in. The name survives any agent's way of making a slug."""
    _sweep()
    scratch = Path(tempfile.gettempdir()).resolve() / f"{PREFIX}{secrets.token_hex(6)}"
    scratch.mkdir(0o700)
    (scratch / "in").mkdir(0o700)
    # Agents look upwards for config as far as a repository's root, and anyone can write to the folder above.
    for name in ("objects", "refs"):
        (scratch / ".git" / name).mkdir(parents=True)
    (scratch / ".git" / "HEAD").write_bytes(b"ref: refs/heads/main\n")
    return scratch, scratch / "in"


def _sweep() -> None:
    """Only a power cut or the like, which also ends the watchdog, leaves a folder behind."""
    for path in glob.glob(os.path.join(glob.escape(tempfile.gettempdir()), PREFIX + "[0-9a-f]" * 12)):
        with suppress(OSError):
            if time.time() - os.lstat(path).st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path)


def variables(environment: Mapping[str, str], folder: Path) -> dict[str, str]:
    """With a parent agent's marks, a program would act as part of that agent's conversation."""
    marks = set(_ALWAYS_REMOVED)
    for name in agents.names():
        hooks = agents.hooks(name)
        marks |= {*hooks.VARIABLES, *hooks.CONVERSATION_VARIABLES, *agents.headless(name).marks}
    kept = {name: value for name, value in environment.items() if name not in marks}
    return kept | {"PWD": str(folder), off.OWN_CALL_VARIABLE: "1"}


def find(names: tuple[str, ...], environment: Mapping[str, str]) -> str:
    """The first of an agent's programs that is there."""
    # Where installers put agents, which the short PATH of a desktop app or a scheduler lacks.
    home = [os.path.join(environment["HOME"], ".local", "bin")] if environment.get("HOME") else []
    return next(filter(None, (programs.find(name, environment.get("PATH", os.defpath), home) for name in names)), "")

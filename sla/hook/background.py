"""Starts the detached processes that do whatever needs the lock or a model."""

import os
import sys
import time

from sla.core import off, paths

# How long a conversation's start or a prompt waits for a save that is about to land.
WAIT_SECONDS = 1.0
# `sla doctor` names a file here. The hook notes in it that it ran, and queues and reviews nothing.
PROBE_VARIABLE = "SLA_PROBE"


def drain(agent: str, folder: str, *, wait: bool) -> None:
    _start("drain", "--agent", agent, "--folder", folder, wait=wait)


def review(agent: str, folder: str) -> None:
    if not (os.environ.get(PROBE_VARIABLE) or off.is_off()):
        _start("review-due", "--agent", agent, "--folder", folder, wait=False)


def missed_clean_up() -> None:
    _start("schedule", "run", "--missed", wait=False)


def _start(*arguments: str, wait: bool) -> None:
    import subprocess

    # -E and -P keep a project's PYTHONPATH or its own `sla/` folder from being imported.
    child = subprocess.Popen(
        [sys.executable, "-E", "-P", "-m", "sla", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=paths.home(),
        env={**os.environ, "SLA_HOME": paths.home()},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    deadline = time.monotonic() + WAIT_SECONDS
    while wait and child.poll() is None and time.monotonic() < deadline:
        time.sleep(0.005)

"""Starts the detached process that does whatever needs the lock."""

import os
import sys
import time

from sla.core import paths

# How long a conversation's start or a prompt waits for a save that is about to land.
WAIT_SECONDS = 1.0
SWEEP_EVERY_SECONDS = 86_400


def sweep_is_due() -> bool:
    for stamp in (paths.home("swept"), paths.home("format")):
        if os.path.exists(stamp):
            return time.time() - os.path.getmtime(stamp) > SWEEP_EVERY_SECONDS
    return False


def drain(agent: str, folder: str, *, wait: bool) -> None:
    import subprocess

    # -E and -P keep a project's PYTHONPATH or its own `sla/` folder from being imported.
    child = subprocess.Popen(
        [sys.executable, "-E", "-P", "-m", "sla", "drain", "--agent", agent, "--folder", folder],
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

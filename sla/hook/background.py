"""Starts the detached processes that do whatever needs the lock or a model."""

from __future__ import annotations

import os
import sys
import time

from sla.core import off, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# How long a conversation's start or a prompt waits for a save that is about to land.
WAIT_SECONDS = 1.0
# `sla doctor` names a file here. The hook notes in it that it ran, and queues and reviews nothing.
PROBE_VARIABLE = "SLA_PROBE"


def drain(agent: str, folder: str, *, wait: bool) -> None:
    _start("drain", "--agent", agent, "--folder", folder, wait=wait)


def review(agent: str, folder: str) -> None:
    if not (os.environ.get(PROBE_VARIABLE) or off.is_off()):
        _start("review-due", "--agent", agent, "--folder", folder, wait=False)


def sync() -> None:
    _start("sync", "--background", wait=False)


def improve(run: str) -> None:
    _start("improve", "--resume", run, wait=False)


def missed_clean_up() -> None:
    _start("schedule", "run", "--missed", wait=False)


def _start(*arguments: str, wait: bool) -> None:
    # -E and -P keep a project's PYTHONPATH or its own `sla/` folder from being imported.
    argv, variables = [sys.executable, "-E", "-P", "-m", "sla", *arguments], {**os.environ, "SLA_HOME": paths.home()}
    # It runs in sla's home, which is bound to no profile.
    variables[paths.PROFILE_VARIABLE] = paths.profile_name()
    is_running = _detach(argv, variables)
    deadline = time.monotonic() + WAIT_SECONDS
    while wait and is_running() and time.monotonic() < deadline:
        time.sleep(0.005)


def _detach(argv: list[str], variables: dict[str, str]) -> Callable[[], bool]:
    """Without `subprocess` where that is possible, since importing it takes a third as long as the whole hook."""
    if sys.platform != "linux":
        import subprocess

        flags = getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
        null = subprocess.DEVNULL
        child = subprocess.Popen(
            argv,
            stdin=null,
            stdout=null,
            stderr=null,
            cwd=paths.home(),
            env=variables,
            start_new_session=True,
            creationflags=flags,
        )
        return lambda: child.poll() is None
    if pid := os.fork():
        return lambda: _is_running(pid)
    try:
        os.setsid()
        os.chdir(variables["SLA_HOME"])
        null = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(null, stream)
        # An agent waits for whoever holds one of its pipes.
        os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1 if os.path.isdir("/proc/self/fd") else 4_096)
        os.execve(argv[0], argv, variables)
    finally:
        os._exit(1)


def _is_running(pid: int) -> bool:
    try:
        return not os.waitpid(pid, os.WNOHANG)[0]
    except ChildProcessError:  # The agent has its children reaped for it.
        return False

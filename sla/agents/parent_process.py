"""Finds the command line of the agent that runs this hook, so that an adapter can respect its permission flags."""

import os
import subprocess

from sla.core.programs import find as find_program
from sla.runtime.agent_files import PARENT_STEPS, find_process, runs_one_of


def command_line(*programs: str) -> str | None:
    """Return the agent's command line. It is empty if no parent is that agent, and None if sla cannot tell.

    It reads `/proc`, and asks `ps` on a system that has none.
    """
    if os.path.exists("/proc/self/cmdline"):
        return " ".join(find_process(*programs).words)
    ps = find_program("ps")
    if not ps:
        return None
    pid = os.getppid()
    for _ in range(PARENT_STEPS):
        try:
            done = subprocess.run([ps, "-ww", "-o", "ppid=", "-o", "args=", "-p", str(pid)], capture_output=True)
            parent_pid, *words = os.fsdecode(done.stdout).split()
            pid = int(parent_pid)
        except (OSError, ValueError):
            return None
        if runs_one_of(words, programs):
            return " ".join(words)
        if pid <= 1:
            break
    return ""

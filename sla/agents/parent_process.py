"""Finds the command line of the agent that runs this hook, also on systems that have no `/proc`."""

import os
import subprocess

from sla.core.programs import find as find_program
from sla.runtime.agent_files import PARENT_STEPS, find_process, runs_one_of


def command_line(*programs: str) -> str | None:
    """The agent's command line, on any system with `ps`. Empty if it is not running, and None if that is not known."""
    if os.path.exists("/proc/self/cmdline"):
        return " ".join(find_process(*programs).words)
    ps, pid = find_program("ps"), os.getppid()
    if not ps:
        return None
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

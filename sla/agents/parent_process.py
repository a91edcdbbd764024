"""The agent's own process, as its hook can see it. Only Linux shows that cheaply enough for every prompt."""

import os
import time

# Between the agent and the hook are a shell, the launcher, and at most its subshells.
_STEPS = 5


class Process:
    """Its command line, its input device, and when it began. Each is empty where it is not known."""

    def __init__(self, words: list[str], device: str = "", began: float = 0) -> None:
        self.words, self.device, self.began = words, device, began


def find(*programs: str) -> Process:
    """The nearest process above this one that is one of these programs. Outside Linux there is none."""
    pid = os.getppid()
    try:
        for _ in range(_STEPS):
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                words = os.fsdecode(file.read()).split("\0")
            with open(f"/proc/{pid}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
            if _is_one_of(words, programs):
                return Process(words, os.readlink(f"/proc/{pid}/fd/0"), _since_boot(int(fields[19])))
            pid = int(fields[1])
    except (OSError, ValueError, IndexError):
        pass
    return Process([])


def command_line(*programs: str) -> str | None:
    """That process's command line, on any system with `ps`. Empty if there is none, and None if that is not known."""
    if os.path.exists("/proc/self/cmdline"):
        return " ".join(find(*programs).words)
    import subprocess

    from sla.core.programs import find as find_program

    ps, pid = find_program("ps"), os.getppid()
    if not ps:
        return None
    for _ in range(_STEPS):
        try:
            done = subprocess.run([ps, "-ww", "-o", "ppid=", "-o", "args=", "-p", str(pid)], capture_output=True)
            parent_pid, *words = os.fsdecode(done.stdout).split()
            pid = int(parent_pid)
        except (OSError, ValueError):
            return None
        if _is_one_of(words, programs):
            return " ".join(words)
        if pid <= 1:
            break
    return ""


def _is_one_of(words: list[str], programs: tuple[str, ...]) -> bool:
    """An interpreter and its options may come first."""
    return any(os.path.basename(word) in programs for word in words[:4])


def _since_boot(ticks: int) -> float:
    """The time at which that many ticks had passed. Some sandboxes report none."""
    with open("/proc/uptime", "rb") as file:
        booted = time.time() - float(file.read().split()[0])
    return booted + ticks / os.sysconf("SC_CLK_TCK") if ticks else 0

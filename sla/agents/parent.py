"""The agent's own process, as its hook can see it. Only Linux shows that, and elsewhere nothing is found."""

import os
import time

# Between the agent and the hook are a shell, the launcher, and at most its subshells.
_STEPS = 5


class Process:
    """Its command line, its input device, and when it began. Each is empty where it is not known."""

    def __init__(self, words: list[str], device: str = "", began: float = 0) -> None:
        self.words, self.device, self.began = words, device, began


def find(*programs: str) -> Process:
    """The nearest process above this one that is one of these programs."""
    pid = os.getppid()
    try:
        for _ in range(_STEPS):
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                words = os.fsdecode(file.read()).split("\0")
            with open(f"/proc/{pid}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
            # An interpreter and its options may come first.
            if any(os.path.basename(word) in programs for word in words[:4]):
                return Process(words, os.readlink(f"/proc/{pid}/fd/0"), _since_boot(int(fields[19])))
            pid = int(fields[1])
    except (OSError, ValueError, IndexError):
        pass
    return Process([])


def _since_boot(ticks: int) -> float:
    """The time at which that many ticks had passed. Some sandboxes report none."""
    with open("/proc/uptime", "rb") as file:
        booted = time.time() - float(file.read().split()[0])
    return booted + ticks / os.sysconf("SC_CLK_TCK") if ticks else 0

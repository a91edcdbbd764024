"""The agent's own process, as its hook can see it. Only Linux shows that, and elsewhere nothing is found."""

import os

# Between the agent and the hook are a shell, the launcher, and at most its subshells.
_STEPS = 5


def find(*programs: str) -> tuple[list[str], str]:
    """The command line and the input device of the nearest process above this one that is one of these programs."""
    pid = os.getppid()
    try:
        for _ in range(_STEPS):
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                words = os.fsdecode(file.read()).split("\0")
            # An interpreter and its options may come first.
            if any(os.path.basename(word) in programs for word in words[:4]):
                return words, os.readlink(f"/proc/{pid}/fd/0")
            with open(f"/proc/{pid}/stat", "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, ValueError, IndexError):
        pass
    return [], ""

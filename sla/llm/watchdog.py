"""A separate process that cleans up after a call when its stdin closes, which happens even if sla is killed.

It runs as a script with the standard library alone. Its arguments are glob patterns to remove, and each line of its
input is the process group now running, or 0 for none.
"""

import glob
import os
import shutil
import signal
import sys
import time


def kill_group(group: int) -> None:
    # On Windows a job object does this.
    if group and sys.platform != "win32":
        try:
            os.killpg(group, signal.SIGKILL)
        except (ProcessLookupError, PermissionError):
            pass


def remove(patterns: list[str]) -> None:
    for pattern in patterns:
        for path in glob.glob(pattern):
            shutil.rmtree(path, ignore_errors=True)


def main() -> None:
    group = 0
    for line in sys.stdin:
        group = int(line)
    if group:
        kill_group(group)
        time.sleep(0.2)  # A dying process may still write a file, or hold one open.
    remove(sys.argv[1:])


if __name__ == "__main__":
    main()

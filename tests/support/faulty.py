"""Breaks sla's Nth change to the file system. As a program: `python faulty.py kill|fail N ARGUMENTS...`."""

import errno
import os
import signal
import sys

EVENTS = ("open", "os.rename", "os.remove", "os.mkdir", "os.truncate", "os.chmod")


def is_change(event, path, *more):
    """Breaking anything else would only test the state before the next change again."""
    if event == "open":
        # With a mode, it is Python's `open`, whose opener reports the same file next.
        mode, flags = more
        return isinstance(path, str) and path != os.devnull and flags & (os.O_WRONLY | os.O_RDWR) and mode != "x"
    # With a folder's descriptor, the path is not relative to here.
    return event != "os.remove" or more != (-1,) or os.path.lexists(path)


def break_at(how, step):
    remaining = int(step)

    def audit(event, details):
        nonlocal remaining
        if event in EVENTS and is_change(event, *details):
            remaining -= 1
            if remaining == 0:
                print("broken", file=sys.stderr, flush=True)
                if how == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                raise OSError(errno.ENOSPC, "No space left on device")

    sys.dont_write_bytecode = True
    sys.addaudithook(audit)


if __name__ == "__main__":
    from sla.cli import main

    break_at(sys.argv.pop(1), sys.argv.pop(1))
    main()

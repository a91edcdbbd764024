"""Runs sla and breaks its Nth change to the file system: `python faulty.py kill|fail N ARGUMENTS...`."""

import errno
import os
import signal
import sys

from sla.cli import main

how, remaining = sys.argv.pop(1), int(sys.argv.pop(1))


def audit(event, arguments):
    global remaining
    opens_to_write = event == "open" and isinstance(arguments[0], str) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if opens_to_write or event in ("os.rename", "os.remove", "os.mkdir", "os.truncate", "os.chmod"):
        remaining -= 1
        if remaining == 0:
            print("broken", file=sys.stderr, flush=True)
            if how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, "No space left on device")


sys.dont_write_bytecode = True
sys.addaudithook(audit)
main()

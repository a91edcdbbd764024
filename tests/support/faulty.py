"""Runs sla and breaks its Nth change to the file system: `python faulty.py kill|fail N ARGUMENTS...`.

Without arguments it imports sla once, and forks a run for each line of stdin: a folder and those arguments, as JSON.
"""

import errno
import importlib
import json
import os
import signal
import sys
import tempfile
import traceback

from sla import agents
from sla.cli import MODULES, main

EVENTS = ("open", "os.rename", "os.remove", "os.mkdir", "os.truncate", "os.chmod")


def is_change(event, path, *more):
    """Breaking anything else would only test the state before the next change again."""
    if event == "open":
        # With a mode, it is Python's `open`, whose opener reports the same file next.
        mode, flags = more
        return isinstance(path, str) and path != os.devnull and flags & (os.O_WRONLY | os.O_RDWR) and mode != "x"
    # With a folder's descriptor, the path is not relative to here.
    return event != "os.remove" or more != (-1,) or os.path.lexists(path)


def run(how, step, *arguments):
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

    sys.argv[1:] = arguments
    sys.addaudithook(audit)
    main()


def in_a_fork(streams, folder, *arguments):
    code = 1
    try:
        for descriptor, stream in enumerate(streams):
            os.dup2(stream.fileno(), descriptor)
        os.chdir(folder)
        run(*arguments)
    except SystemExit as end:
        code = end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(code)


def serve():
    for name in ["jinja2", "tomlkit", "yaml", *(f"sla.cli.{module}" for module in MODULES)]:
        importlib.import_module(name)
    for name in agents.names():
        agents.adapter(name)
    for line in sys.stdin:
        with open(os.devnull) as nothing, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            if not (child := os.fork()):
                in_a_fork((nothing, out, err), *json.loads(line))
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            printed = [os.pread(stream.fileno(), 1 << 24, 0).decode() for stream in (out, err)]
        print(json.dumps([code, *printed]), flush=True)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    run(*sys.argv[1:]) if sys.argv[1:] else serve()

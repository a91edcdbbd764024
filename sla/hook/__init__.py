"""The per-turn path. It uses the standard library only, always exits 0, and waits for no model, lock or network."""

import _thread
import os
import sys
import time

from sla.hook import startup

# Whatever happens, the agent goes on after this long.
DEADLINE_SECONDS = 1.6


def _watchdog() -> None:
    time.sleep(DEADLINE_SECONDS)
    try:
        _log(f"gave up after {DEADLINE_SECONDS} seconds")
    finally:
        os._exit(0)


def _log(error: BaseException | str) -> None:
    from sla.core import faults

    faults.record("hook " + " ".join(sys.argv[1:3]), error)


def main() -> None:
    try:
        _thread.start_new_thread(_watchdog, ())
        startup.economise()
        from sla import agents

        if sys.argv[2] == agents.dialect(sys.argv[1]).TOOL_EVENT:
            from sla.hook.pretool import handle
        else:
            from sla.hook.handle import handle

        sys.stdout.buffer.write(handle(sys.argv[1], sys.argv[2]))
        sys.stdout.flush()
    except BaseException as error:
        _log(error)
    finally:
        os._exit(0)

"""The per-turn path. It uses the standard library only, and waits for no model, lock or network."""

import gc
import os
import sys

from sla.runtime.watchdog import Watchdog


def main() -> None:
    """Exits 0 whatever happens, unless sla's own code cannot be loaded. The launcher deals with that."""
    status = 0
    watchdog = Watchdog()
    try:
        gc.disable()  # The process ends before garbage could matter.
        from sla import agents

        agent, name = sys.argv[1:3]
        if not agents.has(agent, "hooks"):
            watchdog.log("there is no such agent")
        elif name == agents.hooks(agent).TOOL_EVENT:
            from sla import hook_tool

            # The watchdog stays held, because giving up would let a guarded call through.
            watchdog.print(hook_tool.handle(agent, name, watchdog))
        else:
            from sla.full_hook import handle

            handle(agent, name, watchdog)
    except ImportError as error:
        status = 1
        watchdog.log(error)
    except BaseException as error:
        watchdog.log(error)
    finally:
        os._exit(status)

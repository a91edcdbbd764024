"""Runs the real hook with its clock or its luck changed, so that what a busy machine does to it happens every time."""

import json
import sys
from pathlib import Path

import sla

# Python statements that run in the hook's process before it begins.
LATE = "from sla.runtime import protocol; protocol.DEADLINE_SECONDS = 0"
NO_TIME_TO_SCAN = "from sla import hook_answer, hook_tool; hook_answer.SCAN_SECONDS = hook_tool.SCAN_SECONDS = -1"
NO_DRAIN = "from sla.runtime import background; background.drain = lambda *args, **options: None"
KILLED_AS_IT_PRINTS = "from sla.runtime.protocol import Watchdog; Watchdog.print = lambda *_: os.kill(os.getpid(), 9)"


def hook_with(box, changes, agent, event, **payload):
    """Returns what it printed."""
    folder = str(box.project)
    given = {"cwd": folder, "workspace_roots": [folder], "session_id": "talk", "conversation_id": "talk", **payload}
    given["sessionId"] = given["session_id"]
    lines = ["import os, sys", "sys.path.append(sys.argv.pop(1))", *changes, "from sla.hook import main", "main()"]
    command = [sys.executable, "-I", "-S", "-c", "\n".join(lines), Path(sla.__file__).parent.parent, agent, event]
    return box.run(*command, input=json.dumps(given), check=False).stdout

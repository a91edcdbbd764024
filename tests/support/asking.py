"""Call the model runner in a sandbox, where it can find nothing of the real user's."""

import json
import sys

import tomlkit

from tests.support.product import write

SCRIPT = """
import dataclasses, json, sys
from sla.core import lock
from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.llm.runner import choose

agent, folder, action = sys.argv[1:]
try:
    runner = choose(Workspace(), agent)
    login = runner.login(Workspace(), folder)
    result = {"name": runner.name, "is_named": runner.is_named, "model": runner.model, "login": login}
    if action == "ask":
        with lock.held():
            result = dataclasses.asdict(runner.ask(Workspace(), sys.stdin.read(), folder))
except SlaError as error:
    result = {"error": str(error), **vars(error)}
print(json.dumps(result))
"""


def configure(box, **review):
    write(box.home / ".sla/config.toml", tomlkit.dumps({"review": review}))


def command_line(box):
    """For a process of its own."""
    return sys.executable, "-P", "-c", SCRIPT, "codex", box.project, "ask"


def ask(box, agent="codex", prompt="Say what you learned.", **options):
    """The fields of the reply, or those of the error with its message as `error`."""
    return json.loads(box.python(SCRIPT, agent, box.project, "ask", input=prompt, **options).stdout)


def describe(box, agent, **options):
    return json.loads(box.python(SCRIPT, agent, box.project, "describe", **options).stdout)

"""Background work inherits some agent's environment. One project's key or gateway must not pay for or see another's."""

import os

from sla import agents
from sla.core import ids, turns


def noted(prefix: str) -> dict[str, str] | None:
    """The login that the latest of these turns was typed under. None if no hook saw one."""
    found = filter(None, (turns.read(path) for _, path in sorted(turns.ages(turns.turn_files(prefix)))))
    return next((turn["login"] for turn in found if isinstance(turn.get("login"), dict)), None)


def environment_with(agent: str, marks: dict[str, str]) -> dict[str, str] | None:
    """This process's, without the login variables that the marks lack. None if it does not have the marked ones."""
    if any(ids.digest(os.environ.get(name, "")) != mark for name, mark in marks.items()):
        return None
    foreign = set(agents.dialect(agent).LOGIN_VARIABLES) - marks.keys()
    return {name: value for name, value in os.environ.items() if name not in foreign}

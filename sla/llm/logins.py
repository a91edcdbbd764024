"""Background work inherits some agent's environment. One project's key or gateway must not pay for or see another's."""

import os

from sla import agents
from sla.core import turns
from sla.runtime import ids


def noted(prefix: str) -> dict[str, str] | None:
    """The login that the latest of these turns was typed under. None if no hook saw one."""
    return _latest_among(turns.turn_files(prefix))


def latest(agent: str, projects: list[str]) -> dict[str, str] | None:
    """The login of the agent's latest turn in these projects, or if it has none there, in any."""
    marks = _latest_among(turns_of(agent, projects))
    if marks is None and projects:
        return _latest_among(turns_of(agent, []))
    return marks


def turns_of(agent: str, projects: list[str]) -> list[str]:
    """The files of the agent's queued turns in these projects, or with none named, in all."""
    found = []
    for path in turns.turn_files():
        project, _, rest = os.path.basename(path).partition(".")
        if rest.startswith(f"{agent}.") and (not projects or project in projects):
            found.append(path)
    return found


def _latest_among(turn_files: list[str]) -> dict[str, str] | None:
    found = filter(None, (turns.read(path) for _, path in sorted(turns.ages(turn_files))))
    return next((turn["login"] for turn in found if isinstance(turn.get("login"), dict)), None)


def environment_with(agent: str, marks: dict[str, str]) -> dict[str, str] | None:
    """This process's, without the login variables that the marks lack. None if it does not have the marked ones."""
    if any(ids.digest(os.environ.get(name, "")) != mark for name, mark in marks.items()):
        return None
    foreign = set(agents.hooks(agent).LOGIN_VARIABLES) - marks.keys()
    return {name: value for name, value in os.environ.items() if name not in foreign}

"""Finds the login that a turn was typed under, so that one project's API key or gateway is not used for another.

Background work inherits the environment of whichever agent started it. Each queued turn therefore records a digest of
each login variable that was set when it was typed.
"""

import os

from sla import agents
from sla.runtime import ids, turns
from sla.runtime.paths import Profile

# The digest of each login variable's value, by the variable's name.
Login = dict[str, str]


def of_conversation(profile: Profile, project: str, agent: str, conversation: str) -> Login | None:
    """Returns the login of the conversation's latest turn, or None if no hook recorded one."""
    return _latest_among(profile, turns.turn_files(profile, turns.prefix(project, agent, conversation or "-")))


def latest(profile: Profile, agent: str, projects: list[str]) -> Login | None:
    """Returns the login of the agent's latest turn in these projects or, if it has none there, in any project."""
    login = _latest_among(profile, turns_of(profile, agent, projects))
    if login is None and projects:
        return _latest_among(profile, turns_of(profile, agent, []))
    return login


def turns_of(profile: Profile, agent: str, projects: list[str]) -> list[str]:
    """Returns the paths of the agent's queued turns in these projects. An empty list means all projects."""
    found = []
    for path in turns.turn_files(profile):
        project, _, rest = os.path.basename(path).partition(".")
        if rest.startswith(f"{agent}.") and (not projects or project in projects):
            found.append(path)
    return found


def _latest_among(profile: Profile, turn_files: list[str]) -> Login | None:
    for _, path in sorted(turns.ages(turn_files)):
        turn = turns.read(profile, path)
        if turn and isinstance(turn.get("login"), dict):
            return dict(turn["login"])
    return None


def environment_with(agent: str, login: Login) -> dict[str, str] | None:
    """Returns this process's environment with only this login in it, or None if the process lacks that login."""
    for name, digest in login.items():
        if ids.digest(os.environ.get(name, "")) != digest:
            return None
    unused = set(agents.hooks(agent).LOGIN_VARIABLES) - login.keys()
    return {name: value for name, value in os.environ.items() if name not in unused}

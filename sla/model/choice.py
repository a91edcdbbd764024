"""Who answers where no conversation says whose work it is, as in a clean-up."""

import os
from collections.abc import Mapping

from sla import agents
from sla.core import config
from sla.model import runner, workplace
from sla.model.runner import Runner


def _agent_for(picked: list[str], environment: Mapping[str, str] | None = None) -> str | None:
    """The word "command" for review.command, else review.agent, else the first picked agent whose program is found."""
    if str(config.get("review.command")).strip():
        return runner.COMMAND
    if named := str(config.get("review.agent")).strip():
        return named
    known = (name for name in picked if name in agents.names())
    return next((name for name in known if is_found(name, environment)), None)


def runner_for(picked: list[str], environment: Mapping[str, str] | None = None) -> Runner | None:
    """An agent that only review.agent names is not the project's own, so the project's tracked config is not for it."""
    name = _agent_for(picked, environment)
    return None if name is None else runner.choose(name if name in picked else "")


def is_found(agent: str, environment: Mapping[str, str] | None = None) -> bool:
    return bool(workplace.find(agents.headless(agent).programs, environment or os.environ))

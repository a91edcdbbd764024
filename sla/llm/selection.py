"""Who answers where no conversation says whose work it is, as in a clean-up."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from sla import agents
from sla.agents.calls import Surroundings
from sla.agents.transcripts import Survey
from sla.core import config, turns
from sla.core.projects import Location, Registry
from sla.llm import call_environment, logins, runner
from sla.llm.runner import Runner
from sla.runtime import paths


def runner_for(
    picked: Sequence[str],
    locations: Sequence[Location],
    environment: Mapping[str, str] | None = None,
    preferred: str = "",
) -> Runner | None:
    """review.command, else review.agent, else the `preferred` or the best of the picked agents that can be run.

    `places` are the projects that the work is for. None of them stands for all.
    """
    if str(config.get("review.command")).strip():
        return runner.choose("")
    if named := str(config.get("review.agent")).strip():
        # An agent that only the setting names is not the project's own, so the project's tracked config is not for it.
        return runner.choose(named if named in picked else "")
    found = [name for name in picked if name in agents.names() and is_found(name, environment)]
    if not found:
        return None
    if preferred in found:
        return runner.choose(preferred)
    return runner.choose(best(found, locations, environment))


def runner_in(location: Location, preferred: str = "") -> Runner:
    """With no program to be found, this is still one of the project's agents, whose call then names what is missing."""
    return runner_for(location.agents, [location], preferred=preferred) or runner.choose(
        best(location.agents, [location])
    )


def is_found(agent: str, environment: Mapping[str, str] | None = None) -> bool:
    return bool(call_environment.find(agents.headless(agent).programs, environment or os.environ))


def best(candidates: Sequence[str], locations: Sequence[Location], environment: Mapping[str, str] | None = None) -> str:
    """The agent that the user works with most, unless they also work with one whose calls cost nothing extra.

    An agent that is never used comes last even on a subscription, since nothing shows that its login works.
    """
    if len(candidates) == 1:
        return candidates[0]
    use_here = _count_turns(candidates, [location.register().id for location in locations])
    use_anywhere = _count_turns(candidates, [])
    if not any(use_anywhere.values()):
        # A new install has only the agents' own transcripts to go by.
        use_anywhere = {agent: _count_transcripts(agent) for agent in candidates}

    def rank(agent: str) -> tuple[bool, int, int, bool]:
        is_free = _has_subscription(agent, locations, environment or os.environ)
        return is_free and use_anywhere[agent] > 0, use_here[agent], use_anywhere[agent], is_free

    return max(candidates, key=rank)


def _count_turns(candidates: Sequence[str], projects: list[str]) -> dict[str, int]:
    """The turns typed in these projects, or with none named, in all."""
    return {agent: sum(map(_is_typed, logins.turns_of(agent, projects))) for agent in candidates}


def _is_typed(path: str) -> bool:
    state = os.path.basename(os.path.dirname(path))
    if state in turns.WAITING:
        turn = turns.read(path)
        return turn is not None and not turn.get("scripted")
    return state == turns.REVIEWED


def _count_transcripts(agent: str) -> int:
    """They are listed, and not read."""
    survey = Survey(Registry())
    with survey.reporting(agent):
        return len(list(agents.transcript_reader(agent).sources(survey)))
    return 0


def _has_subscription(agent: str, locations: Sequence[Location], environment: Mapping[str, str]) -> bool:
    """Judged by the login of the user's latest turn, so that a scheduler's bare environment gives the same answer."""
    marks = logins.latest(agent, [location.register().id for location in locations])
    if marks is not None:
        unused = set(agents.hooks(agent).LOGIN_VARIABLES) - marks.keys()
        # A digest stands in for a key that this process lacks. Only whether it is set counts here.
        environment = marks | {name: value for name, value in environment.items() if name not in unused}
    folder = locations[0].root if locations else paths.user_home()
    headless = agents.headless(agent)
    return headless.login(Surroundings(Path(folder), environment, used_here=True)).startswith(headless.subscriptions)

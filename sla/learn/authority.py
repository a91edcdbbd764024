"""Who may write what. A model reads strangers' text, so what it can save depends on whether a person is behind it."""

import os
import re
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sla import agents
from sla.core import config, off, turns
from sla.core.projects import Place
from sla.core.screen import objection_to
from sla.learn.saves import Save
from sla.memory.facts import Fact
from sla.memory.scopes import Scope

MIN_QUOTE_WORDS = 3
# Set by agents that sla has no adapter for.
_ANY_AGENT_VARIABLES = ("AGENT", "AI_AGENT")


@dataclass(frozen=True)
class Origin:
    """`quoted` means that the caller has found the save's quote in this conversation itself."""

    agent: str = ""
    conversation: str = ""
    at_terminal: bool = False
    accepted: bool = False
    quoted: bool = False

    @classmethod
    def of_this_process(cls, place: Place) -> "Origin":
        running = agents.running()
        agent = next((name for name in running if name in place.agents), running[0] if running else "")
        if agent:
            named = agents.conversation(agent)
            return cls(agent, named or _latest_conversation(place, agent))
        terminal = os.isatty(0) and (sys.stdout.isatty() or sys.stderr.isatty())
        return cls(at_terminal=terminal and not is_any_agent())


def is_any_agent() -> bool:
    return any(map(os.environ.get, _ANY_AGENT_VARIABLES))


def _latest_conversation(place: Place, agent: str) -> str:
    """For an agent that does not tell its commands which conversation they belong to."""
    recent = turns.recent(place.project.id) if place.project else ()
    return next((str(turn.get("conversation")) for turn in recent if turn.get("agent") == agent), "")


def words(text: str) -> list[str]:
    """Without case or punctuation, which models change when they quote. A CJK character counts as a word."""
    text = re.sub("['’`]", "", unicodedata.normalize("NFKC", text).casefold())
    return re.findall(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|[^\W_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+", text)


def quotes(quote: str, turn: str) -> bool:
    wanted, said = words(quote), words(turn)
    if len(wanted) < MIN_QUOTE_WORDS:
        return bool(wanted) and wanted == said
    return f" {' '.join(wanted)} " in f" {' '.join(said)} "


def vouching(quote: str, place: Place, origin: Origin) -> Origin | None:
    """The agent and conversation in which a person recently said these words in this project."""
    if origin.quoted:
        return origin
    candidates: Iterable[tuple[str, Origin]] = _recent_turns(place, origin) if quote else ()
    return next((source for text, source in candidates if quotes(quote, text)), None)


def _recent_turns(place: Place, origin: Origin) -> Iterator[tuple[str, Origin]]:
    for turn in turns.recent(place.project.id) if place.project else ():
        yield str(turn.get("text")), Origin(str(turn.get("agent")), str(turn.get("conversation")))
    # An agent whose hooks do not run has queued nothing, but its own transcript may hold the turn.
    read = getattr(agents.history(origin.agent), "live_turns", None) if origin.agent in place.agents else None
    for folder, text, when in read(origin.conversation) if read and not off.is_silenced(origin.conversation) else ():
        if when < time.time() - turns.RECENT_SECONDS or place.was_paused_at(when):
            continue
        there = place.registry.locate(folder)
        if there.root == place.root or (there.project and there.project is place.project):
            yield turns.trim(text), origin


def reason_to_hold(save: Save, scope: Scope, target: Fact | None, place: Place, vouched: bool) -> str | None:
    """`target` is the fact that the save would replace or reinforce."""
    if objection := objection_to(save.wording):
        return f"it {objection}"
    if config.get("learning.hold_all"):
        return "learning.hold_all is set"
    if save.reinforces:
        # This only adds to a private count, so the team scope and pins have nothing to fear from it.
        needs_a_person = "counts toward a fact of every project" if scope.name == "everywhere" else ""
    else:
        if target and (target.pinned or target.guarded) and not config.get("allow.pinned"):
            return f"it replaces {target.id}, which is {'pinned' if target.pinned else 'guarded'}"
        touches_team = "team" in (scope.name, target.scope.name if target else "")
        if touches_team and not (place.project and place.project.learn_into == "team") and not config.get("allow.team"):
            return "it changes the team scope, which git tracks"
        needs_a_person = (
            "changes the persona"
            if save.style
            else f"replaces {target.id}"
            if target
            else "applies to every project" * (scope.name == "everywhere")
        )
    if needs_a_person and not vouched:
        missing = "its --quote is in no recent message of the user's" if save.quote else "it has no --quote of the user"
        return f"it {needs_a_person}, and {missing}"
    return None

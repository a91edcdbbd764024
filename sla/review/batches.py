"""Groups turns into what one call to the model reviews."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sla.core import error_log, turns
from sla.core.projects import Location, Registry
from sla.core.transaction import Transaction
from sla.runtime import files

Turn = dict[str, Any]

MAX_TURNS = 20
MAX_TURN_CHARACTERS = 6_000
MAX_CHARACTERS = 24_000
# After this many failures that it may itself be to blame for, a batch is left to `sla review`.
MAX_FAILURES = 3


@dataclass
class Batch:
    """Turns of one conversation, in order. Those from the history are not in the queue until they are reviewed."""

    turns: list[Turn]
    is_queued: bool = True

    def __post_init__(self) -> None:
        first = self.turns[0]
        self.id: str = first["id"]
        self.project: str = first["project"]
        self.agent: str = first["agent"]
        self.conversation: str = first["conversation"]
        self.start: float = first["time"]
        self.failures: int = first.get("failures", 0)
        self.tried: float = first.get("tried", 0)

    def location(self) -> Location | None:
        """Where it is reviewed, even if its checkout has gone since. None if the agent is no longer picked there."""
        location = Registry().location_of(self.project, str(self.turns[0].get("folder", "")))
        return location if location and self.agent in location.agents else None

    def remaining(self) -> list[Turn]:
        """A purge may take turns away while the model reads them."""
        return [turn for turn in self.turns if not self.is_queued or turns.state_of(turn)]

    def note_failures(self, txn: Transaction, failures: int) -> None:
        """The turns stay together from now on, so that later ones do not share their fate."""
        for turn in self.remaining() if self.is_queued else ():
            self._move(turn, turns.ASIDE if failures >= MAX_FAILURES else turns.DUE)
            turn.update(failures=failures, batch=self.id, tried=time.time())
            turns.write(turn, turns.state_of(turn) or turns.DUE)

    def discard(self) -> None:
        for path in (turns.path_of(turn, state) for turn in self.turns for state in turns.WAITING):
            files.remove(path)

    def close(self, *, as_scripted: bool = False) -> None:
        state = turns.SCRIPTED if as_scripted else turns.REVIEWED
        for turn in self.turns:
            if self.is_queued:
                self._move(turn, state)
            elif not as_scripted:
                turns.write(turn, state)

    @staticmethod
    def _move(turn: Turn, state: str) -> None:
        turns.move([turns.path_of(turn, each) for each in turns.STATES if each != state], state)


def cut(found: Iterable[Turn], *, is_queued: bool = True) -> Iterator[Batch]:
    """The turns must be of one conversation."""
    taken: list[Turn] = []
    for turn in sorted(found, key=lambda turn: turn["time"]):
        size = sum(min(len(each["text"]), MAX_TURN_CHARACTERS) for each in [*taken, turn])
        if taken and (len(taken) == MAX_TURNS or size > MAX_CHARACTERS):
            yield Batch(taken, is_queued)
            taken = []
        taken.append(turn)
    if taken:
        yield Batch(taken, is_queued)


def leave_out_scripted() -> None:
    """So that they neither count as waiting nor crowd out a person's turns."""
    found = turns.turn_files(states=[turns.OPEN, turns.DUE])
    turns.move([path for path in found if (turns.read(path) or {}).get("scripted")], turns.SCRIPTED)


def waiting(states: Iterable[str]) -> list[Batch]:
    """Oldest first, but those that have failed go last. Those of a project that has left the profile wait for it."""
    away = {id for id, project in Registry().projects.items() if not project.is_in_profile}
    groups: dict[tuple[object, ...], dict[str, Turn]] = {}
    for path in turns.turn_files(states=states):
        if os.path.basename(path).partition(".")[0] in away:
            turns.move([path], turns.ASIDE)
        elif turn := turns.read(path):
            group = (turn["project"], turn["agent"], turn["conversation"], str(turn.get("batch")))
            groups.setdefault(group, {})[turn["id"]] = turn
        elif files.read(path) is not None:
            error_log.record("review", f"{path} is not a turn, so it was passed over")
            turns.move([path], turns.REVIEWED)
    found = [batch for group in groups.values() for batch in cut(group.values())]
    return sorted(found, key=lambda batch: (batch.tried, batch.start))

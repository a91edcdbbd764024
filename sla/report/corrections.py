"""Which events were a person's corrections, and which of those were repeats."""

from bisect import bisect_right
from dataclasses import dataclass

from sla.report.log import Event, Log

TEACHING = ("taught", "reinforced")
_REVIEW = "review"


@dataclass(frozen=True)
class Correction:
    """`fact` is the one that stands for it today. `kind` is "new", "repeat", or "undelivered" for a known fact."""

    fact: str
    at: float
    project: str
    kind: str


class Corrections:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._heirs = {event.merged: event.fact for event in log.events if event.merged}
        self.imports = {event.change for event in log.events if event.origin}
        self._first_given: dict[tuple[str, str], float] = {}
        for each in (each for given in log.given.values() for each in given):
            for key in ((each.project, self.heir_of(id)) for id in each.facts):
                self._first_given[key] = min(each.at, self._first_given.get(key, each.at))

    def heir_of(self, id: str) -> str:
        """The fact that this one was merged into, or itself."""
        seen = set()
        while id in self._heirs and id not in seen:
            seen.add(id)
            id = self._heirs[id]
        return id

    def all(self) -> list[Correction]:
        """Oldest first. A fact counts once in a turn, whoever saved it and however often."""
        found: list[Correction] = []
        counted: dict[tuple[str, str], tuple[int, str]] = {}
        everyone = sorted(turn.at for turns in self._log.turns.values() for turn in turns)
        unsigned: set[tuple[str, int]] = set()
        for event in self._teachings():
            # Saves from outside any conversation count once between two turns, or they could outnumber the turns.
            if not event.conversation and event.kind == "reinforced":
                if (between := (self.heir_of(event.fact), bisect_right(everyone, event.at))) in unsigned:
                    continue
                unsigned.add(between)
            fact, turns = self.heir_of(event.fact), self._log.turns.get(event.conversation, [])
            position = bisect_right(turns, event.at, key=lambda turn: turn.at) if event.conversation else 0
            turn, earlier = turns[position - 1] if position else None, counted.get((fact, event.conversation))
            if (turn and turn.is_scripted) or (earlier and _is_same_telling(*earlier, position, event.via)):
                continue
            if event.conversation:
                counted[fact, event.conversation] = position, event.via
            at, project = (turn.at, turn.project) if turn else (event.at, event.project)
            # A model also has what it was told earlier in the same conversation.
            is_repeat = event.kind == "reinforced" and (earlier or self._was_given(fact, event, at))
            kind = "repeat" if is_repeat else "new" if event.kind == "taught" else "undelivered"
            found.append(Correction(fact, at, project, kind))
        return found

    def _teachings(self) -> list[Event]:
        events = self._log.events
        reinforced = {(each.change, each.fact) for each in events if each.kind == "reinforced" and not each.merged}
        # A model saved it as new, then saw that it was known, and folded it into that fact.
        folded = {each.fact for each in events if each.kind == "replaced" and (each.change, each.by) in reinforced}
        retracted = {each.fact for each in events if each.kind == "forgotten" and each.via == _REVIEW}
        return [
            each
            for each in events
            if each.kind in TEACHING and not (each.merged or each.is_unsaid or each.change in self.imports)
            if not (each.kind == "taught" and (each.fact in folded or each.fact in retracted))
        ]

    def _was_given(self, fact: str, event: Event, before: float) -> bool:
        """What the correcting prompt itself recalled came too late. With no hook's record, any conversation counts."""
        if event.conversation not in self._log.given:
            return self._first_given.get((event.project, fact), before) < before
        in_time = (each for each in self._log.given.get(event.conversation, ()) if each.from_start or each.at < before)
        return any(fact in map(self.heir_of, each.facts) for each in in_time)


def _is_same_telling(first_position: int, first_via: str, position: int, via: str) -> bool:
    """A model may save a turn late, after the review has dated the same lesson by the turn itself."""
    return position - first_position <= (first_via == _REVIEW and via != _REVIEW)

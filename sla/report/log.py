"""Both halves of the event log, checked and ready to count. A line that makes no sense is left out."""

import os
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from sla.agents.history.index import History
from sla.agents.transcripts import seconds
from sla.core import activity, events
from sla.runtime import files

_LATEST_SECONDS = 2**33


@dataclass(frozen=True)
class Event:
    """`conversation` is named as in the activity log. `by` is a successor, and `via` the part of sla that acted."""

    kind: str
    fact: str
    at: float
    project: str
    agent: str
    conversation: str
    change: str
    via: str
    by: str
    merged: str
    origin: str
    guard: str
    is_unsaid: bool


@dataclass
class Turn:
    id: str
    at: float
    project: str
    conversation: str
    is_scripted: bool


@dataclass(frozen=True)
class Given:
    at: float
    project: str
    facts: frozenset[str]
    size: int
    from_start: bool


@dataclass(frozen=True)
class Call:
    at: float
    project: str
    purpose: str
    tokens_in: int
    tokens_out: int
    is_estimated: bool
    has_failed: bool


class Log:
    """`events` has those that stand, oldest first. `turns`, in order, and `given` are by conversation."""

    def __init__(self) -> None:
        self.events = _standing_events()
        self.turns: dict[str, list[Turn]] = defaultdict(list)
        self.given: dict[str, list[Given]] = defaultdict(list)
        self.calls: list[Call] = []
        self.unreadable: list[str] = []
        self._turns_by_id: dict[str, Turn] = {}
        for record in activity.read(self.unreadable):
            if at := _number(record, "at"):
                self._take(record, at, _text(record, "project"), _text(record, "conversation"))
        for turn in sorted(self._turns_by_id.values(), key=lambda turn: turn.at):
            self.turns[turn.conversation].append(turn)

    def _take(self, record: dict[str, Any], at: float, project: str, conversation: str) -> None:
        if record.get("kind") == "turn" and (id := _text(record, "id")):
            turn = self._turns_by_id.setdefault(id, Turn(id, at, project, conversation, False))
            turn.is_scripted |= bool(record.get("scripted"))
        elif record.get("kind") == "given":
            facts = frozenset(map(str, record["facts"]) if isinstance(record.get("facts"), list) else ())
            size, from_start = int(_number(record, "bytes")), bool(record.get("from_start"))
            self.given[conversation].append(Given(at, project, facts, size, from_start))
        elif record.get("kind") == "call":
            tokens = int(_number(record, "tokens_in")), int(_number(record, "tokens_out"))
            flags = bool(record.get("estimated")), bool(record.get("failed"))
            self.calls.append(Call(at, project, _text(record, "purpose"), *tokens, *flags))

    def human_turns(self, project: str) -> list[Turn]:
        """Of every project, if none is named."""
        return [turn for turn in self._turns_by_id.values() if not turn.is_scripted and project in ("", turn.project)]

    def note_scripted(self, history: History) -> None:
        """Some agents tell only their transcript that a run was scripted, and its review may not have come yet."""
        for conversation in (each for each in history.conversations(0) if each.scripted):
            for turn in self.turns.get(activity.name_of(conversation.id), ()):
                if not turn.is_scripted:
                    turn.is_scripted = True
                    activity.add(
                        "turn", turn.project, turn.at, id=turn.id, conversation=turn.conversation, scripted=True
                    )


def _standing_events() -> list[Event]:
    logs = (os.path.join(events.folder(), name) for name in files.names(events.folder()))
    found = {event["id"]: event for log in logs for event in events.read(log)[0]}
    undone = {str(event.get("of")) for event in found.values() if event["kind"] == "undone"}
    standing = (_event(event) for id, event in found.items() if id not in undone and event["kind"] != "undone")
    return sorted((event for event in standing if event.at), key=lambda event: event.at)


def _event(stored: dict[str, Any]) -> Event:
    names = ("kind", "fact", "project", "agent", "change", "via", "by", "merged", "origin", "guard")
    return Event(
        at=_number(stored, "at") or seconds(stored["time"]),
        conversation=activity.name_of(_text(stored, "conversation")),
        is_unsaid=bool(stored.get("unsaid")),
        **{name: _text(stored, name) for name in names},
    )


def _text(record: dict[str, Any], key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def _number(record: dict[str, Any], key: str) -> float:
    value = record.get(key)
    return value if isinstance(value, int | float) and 0 < value < _LATEST_SECONDS else 0

"""Works out which of several contradicting facts the user stated last."""

import os
import time
from dataclasses import dataclass

from sla.runtime import files
from sla.store import journal
from sla.store.facts import Fact
from sla.store.store import Store


@dataclass(frozen=True)
class _Statement:
    """One time that a fact was taught, repeated, restored or edited."""

    time: float
    event_number: int
    is_by_user: bool
    entry: journal.Entry | None = None  # The change that recorded it, if it was made on this machine.


def oldest_first(store: Store, facts: list[Fact]) -> tuple[list[Fact], str]:
    """Sorts two or more facts by when each was last stated. Also returns why the user should check that, if at all."""
    statements = {fact.id: _statements_of(store, fact) for fact in facts}
    can_trust_clock = _can_trust_clock([statement for each in statements.values() for statement in each])
    order = _by_clock if can_trust_clock else _by_journal
    latest = {id: max(each, key=order) for id, each in statements.items()}
    ordered = sorted(facts, key=lambda fact: (order(latest[fact.id]), fact.count))

    *earlier, last = [latest[fact.id] for fact in ordered]
    if not can_trust_clock or order(last) == order(earlier[-1]):
        return ordered, "it is not known which was said later"
    if not last.is_by_user and any(statement.is_by_user for statement in earlier):
        return ordered, "the later one was saved by a model that did not quote you"
    return ordered, ""


def _statements_of(store: Store, fact: Fact) -> list[_Statement]:
    """The user's statements if there are any, and otherwise those of models, which saved it without a quote."""
    events = store.events_of(fact.id, "taught", "reinforced", "restored")
    entries = {}
    if events:
        entries = {entry.id: entry for entry in journal.entries(store.profile, *(event.change for event in events))}
    statements = [_Statement(time=0, event_number=0, is_by_user=False)]
    for event in events:
        # The time of an import does not show when a person said it.
        if event.origin:
            continue
        entry = entries.get(event.change)
        source = entry.source if entry else {}
        is_by_user = bool(source.get("quote") or source.get("by") or not source.get("agent"))
        statements.append(_Statement(int(event.time), event.number, is_by_user, entry))
    # A team fact's file also changes with a pull, so its time shows nothing.
    if not fact.scope.is_team and _was_edited_by_hand(fact, list(entries.values())):
        statements.append(_Statement(os.path.getmtime(fact.path), event_number=0, is_by_user=True))
    return [statement for statement in statements if statement.is_by_user] or statements


def _was_edited_by_hand(fact: Fact, entries: list[journal.Entry]) -> bool:
    """Compares the content as well as the time, because copying a file or restoring a backup changes its time."""
    content = files.read(fact.path)
    if any(write.after == content for entry in entries for _, write in entry.writes):
        return False
    modified = os.path.getmtime(fact.path)
    return all(modified > entry.seconds + 1 for entry in entries)


def _can_trust_clock(statements: list[_Statement]) -> bool:
    """False if the clock has gone back since the first of these statements."""
    in_journal_order = sorted((each.entry.file, each.entry.seconds) for each in statements if each.entry)
    times = [seconds for _, seconds in in_journal_order]
    return times == sorted(times) and all(statement.time <= time.time() for statement in statements)


def _by_clock(statement: _Statement) -> tuple[float, int]:
    return statement.time, statement.event_number


def _by_journal(statement: _Statement) -> tuple[float, int]:
    entry_number = int(statement.entry.file) if statement.entry else 0
    return entry_number, statement.event_number

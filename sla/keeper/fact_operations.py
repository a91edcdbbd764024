"""The model's operations on facts."""

import os
import re
import time
from functools import partial
from typing import NamedTuple

from sla.core.errors import SlaError
from sla.keeper import batches, edits, rule_based
from sla.keeper.batches import FactBatch
from sla.keeper.decisions import Decision, protection
from sla.keeper.replies import RISKY, KeeperOperation, reason_of, rewrite_doubt, term_overlap
from sla.learn import procedures
from sla.proposals import ledger
from sla.runtime import files, words
from sla.store import fact_file, journal
from sla.store.changes import Change
from sla.store.facts import Fact, shorten
from sla.store.saves import MAX_LABEL_CHARACTERS, Save

_NEGATION = re.compile(r"(?i)\b(?:never|not|no|avoid|without)\b|n['’]t\b")


class _Word(NamedTuple):
    """One time that a fact was said. `entry` is the change that recorded it, if this machine made one."""

    time: float
    place_in_log: int
    is_users: bool
    entry: journal.Entry | None = None


def _facts(batch: FactBatch, operation: KeeperOperation, least: int = 1) -> list[Fact]:
    named = operation.texts("ids" if least > 1 else "id")[: None if least > 1 else 1]
    if len(named) < least or not batch.facts.keys() >= set(named):
        raise SlaError("it does not name the facts that it needs")
    facts = [batch.fact_set.by_id[id] for id in named]
    if len({fact.scope.key for fact in facts}) > 1:
        raise SlaError("its facts are of different scopes, where the narrower wins")
    return facts


def _statement(operation: KeeperOperation, facts: list[Fact]) -> str:
    if any(len(fact.text) > batches.FACT_CHARACTERS for fact in facts):
        raise SlaError("the model saw only a part of the fact")
    return Save.checked({"text": operation.text("text")}).text


def _unsupported(batch: FactBatch, fact: Fact) -> str:
    examination = batch.fact_set.examinations[fact.id]
    has_evidence = examination.stale or examination.doubts or "<excerpt>" in batch.facts[fact.id]
    return "" if has_evidence else "nothing in the project bears it out"


def correct(batch: FactBatch, operation: KeeperOperation) -> Decision:
    (fact,) = _facts(batch, operation)
    text, reason = _statement(operation, [fact]), reason_of(batch, operation, fact)
    # The excerpts are strangers' text, so a correction that is more than a small one is not taken on trust.
    added = set(words.terms(text)) - set(words.terms(fact.text))
    is_small = len(added) <= max(4, len(words.terms(fact.text)) // 2) and term_overlap(fact.text, text) >= 0.3
    is_shown = (
        term_overlap(" ".join(term for term in added if not words.is_ordinary(term)), batch.facts[fact.id]) >= 0.5
    )
    is_plain = not any(not words.is_ordinary(term) for term in added)
    is_risky = {_host(each) for each in RISKY.findall(text)} - {_host(each) for each in RISKY.findall(fact.text)}
    doubt = "the new wording goes beyond the evidence" * bool(is_risky or not (is_small and (is_shown or is_plain)))
    is_reversed = len(_NEGATION.findall(text)) != len(_NEGATION.findall(fact.text))
    ask = _unsupported(batch, fact) or doubt or "it adds or drops a negation" * is_reversed
    build = partial(edits.correct, fact=fact, text=text, reason=reason)
    return Decision(batch.fact_set, "stale", "correct", reason, [fact], build, ask=ask, result=text)


def _host(risky: str) -> str:
    return re.split("[:/]", risky.partition("://")[2] or risky)[0]


def archive(batch: FactBatch, operation: KeeperOperation) -> Decision:
    (fact,) = _facts(batch, operation)
    reason, examination = reason_of(batch, operation, fact), batch.fact_set.examinations[fact.id]
    ask = "no check of the project bears it out" * (not (examination.stale or examination.doubts))
    return Decision(
        batch.fact_set, "stale", "archive", reason, [fact], partial(edits.archive, fact=fact, reason=reason), ask=ask
    )


def keep(batch: FactBatch, operation: KeeperOperation) -> Decision:
    (fact,) = _facts(batch, operation)
    if not batch.fact_set.examinations[fact.id].stale:
        raise SlaError("nothing was held against the fact")
    return Decision(batch.fact_set, "stale", "keep", reason_of(batch, operation, fact), [fact])


def merge(batch: FactBatch, operation: KeeperOperation) -> Decision:
    facts = _facts(batch, operation, 2)
    text = _statement(operation, facts) if operation.get("text") else ""
    decision = rule_based.merger(
        batch.fact_set, facts, text, f"{reason_of(batch, operation)} It is merged into {{kept}}."
    )
    decision.ask = decision.ask or rewrite_doubt(text or facts[0].text, "\n".join(fact.text for fact in facts))
    if len({rule_based.context_of(fact) for fact in facts}) > 1:
        decision.ask = decision.ask or "they stand under different headings, or are for different paths"
    kept = set(words.terms(text or decision.others[0].text))
    for fact in facts:
        lost = set(words.terms(fact.text)) - kept
        if len(lost) > 0.6 * len(set(words.terms(fact.text))) or sum(not words.is_ordinary(term) for term in lost) > 1:
            decision.ask = decision.ask or f"the new wording leaves out much of {fact.id}"
    return decision


def contradiction(batch: FactBatch, operation: KeeperOperation) -> Decision:
    facts = _facts(batch, operation, 2)
    history = {fact.id: _words_on(batch, fact) for fact in facts}
    is_clock_sound = _is_clock_sound([word for each in history.values() for word in each])
    order = _by_clock if is_clock_sound else _by_journal
    said = {id: max(each, key=order) for id, each in history.items()}
    *losers, winner = sorted(facts, key=lambda fact: (order(said[fact.id]), fact.count))
    reason = f"{reason_of(batch, operation)} The later word is {winner.id}: {shorten(winner.text, 200)}"
    ask = ""
    if not is_clock_sound or order(said[winner.id]) == order(said[losers[-1].id]):
        ask = ask or "it is not known which was said later"
    if not said[winner.id].is_users and any(said[fact.id].is_users for fact in losers):
        ask = ask or "the later one was saved by a model, with no words of yours"

    def build(change: Change) -> None:
        for fact in losers:
            edits.archive(change, fact, reason, winner.id)

    return Decision(batch.fact_set, "contradiction", "archive", reason, losers, build, [winner], ask)


def _words_on(batch: FactBatch, fact: Fact) -> list[_Word]:
    """The user's words, if there are any. A save that quotes nobody is only a model's word.

    An import or a pull does not say when a person spoke.
    """
    store = batch.fact_set.store
    history = store.events_of(fact.id, "taught", "reinforced", "restored")
    entries = {}
    if history:
        entries = {entry.id: entry for entry in journal.entries(store.profile, *(event.change for event in history))}
    said = [_Word(0, 0, False)]
    for event in history:
        if event.origin:
            continue
        entry = entries.get(event.change)
        source = entry.source if entry else {}
        is_users = bool(source.get("quote") or source.get("by") or not source.get("agent"))
        said.append(_Word(int(event.time), event.number, is_users, entry))
    if not fact.scope.boundary and _was_edited_by_hand(fact, list(entries.values())):
        said.append(_Word(os.path.getmtime(fact.path), 0, True))
    return [word for word in said if word.is_users] or said


def _was_edited_by_hand(fact: Fact, entries: list[journal.Entry]) -> bool:
    """A file's time alone does not show it, since a copy or a restored backup changes that too."""
    content, modified = files.read(fact.path), os.path.getmtime(fact.path)
    if any(write.after == content for entry in entries for _, write in entry.writes):
        return False
    return all(modified > entry.seconds + 1 for entry in entries)


def _is_clock_sound(said: list[_Word]) -> bool:
    """False if the clock has gone back since the first of these words."""
    in_order = sorted((word.entry.file, word.entry.seconds) for word in said if word.entry)
    times = [seconds for _, seconds in in_order]
    return times == sorted(times) and all(word.time <= time.time() for word in said)


def _by_clock(word: _Word) -> tuple[float, int]:
    return word.time, word.place_in_log


def _by_journal(word: _Word) -> tuple[float, int]:
    return int(word.entry.file if word.entry else 0), word.place_in_log


def triggers(batch: FactBatch, operation: KeeperOperation) -> Decision:
    (fact,) = _facts(batch, operation)
    given = [each for each in fact_file.split_list(operation.text("triggers").replace("\n", ",")) if each]
    wanted = [each for each in dict.fromkeys(given) if len(each) <= MAX_LABEL_CHARACTERS][:15]
    if fact.triggers or protection([fact]) or not wanted:
        raise SlaError("the fact takes no triggers, or none was given")
    build = partial(edits.add_triggers, fact=fact, triggers=wanted)
    return Decision(
        batch.fact_set, "triggers", "add", "It had no triggers, which recall finds a fact by.", [fact], build
    )


def procedure(batch: FactBatch, operation: KeeperOperation) -> Decision:
    (fact,), name = _facts(batch, operation), ledger.name_of(operation.text("name"))
    steps = procedures.steps_of(fact) or operation.texts("steps")
    if len(steps) < 2 or rewrite_doubt("\n".join(steps), f"{fact.text}\n{fact.how}"):
        raise SlaError("its steps are not those of the fact")

    def build(change: Change) -> None:
        procedures.observe(change, batch.fact_set.store, fact, steps, name)

    reason = f"It is a procedure, so it now counts toward the skill {name}."
    return Decision(batch.fact_set, "procedure", "observe", reason, [fact], build)

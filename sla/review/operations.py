"""Checks each of the reviewer's operations, and applies the valid ones."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sla.core import config, faults, ids
from sla.core.errors import DiskError, SlaError
from sla.core.screen import clean, objection_to
from sla.learn import authority, ledger, planning, remember
from sla.learn.authority import Origin
from sla.learn.saves import MAX_LABEL_CHARACTERS, MAX_LABELS, Save
from sla.memory import curation, factfile, restating, scopes, words
from sla.memory.changes import Change
from sla.memory.facts import TYPES, Fact, one_line, shorten
from sla.memory.store import Memory
from sla.review import evidence, saved
from sla.review.evidence import DroppedError
from sla.review.excerpts import Excerpt, Exchange

Operation = dict[str, Any]

MAX_PER_TURN = 10
MAX_STEPS = 40
MAX_WORKFLOW_CHARACTERS = 8_000


@dataclass(frozen=True)
class Result:
    """`action` is what came of the operation. If that is "dropped", `text` says why."""

    op: str
    action: str
    id: str = ""
    text: str = ""


def apply(memory: Memory, excerpt: Excerpt, operations: list[object]) -> list[Result]:
    """Call this with the lock held."""
    checker, results = _Checker(memory, excerpt), []
    given = [each if isinstance(each, dict) else {} for each in operations]
    limit = MAX_PER_TURN * (len(excerpt.exchanges) + 1)
    # Retractions go first, so that a better wording of the same lesson is not taken for a repeat.
    for operation in sorted(given[:limit], key=lambda each: each.get("op") != "retract"):
        name = operation.get("op")
        name = name if isinstance(name, str) and name in _HANDLERS else "unknown"
        try:
            if name == "unknown":
                raise DroppedError("there is no such operation")
            results.append(_HANDLERS[name](checker, operation))
        except DiskError:
            raise
        except SlaError as error:
            results.append(Result(name, "dropped", text=str(error)))
    if len(given) > limit:
        results.append(Result("unknown", "dropped", text=f"{len(given) - limit} operations were beyond the limit"))
    turn = excerpt.exchanges[0].turn
    for result in results:
        outcome = f"dropped, because {result.text}" if result.action == "dropped" else f"{result.action} {result.id}"
        faults.record(f"{turn['agent']} {turn['conversation']}", f"{result.op}: {outcome}", "review")
    return results


class _Checker:
    def __init__(self, memory: Memory, excerpt: Excerpt) -> None:
        self.memory, self.excerpt = memory, excerpt
        self.saved = saved.during(memory, excerpt.exchanges)
        turn = excerpt.exchanges[0].turn
        self.origin = Origin(turn["agent"], turn["conversation"], quoted=True)

    def remember(self, operation: Operation) -> Result:
        if not (operation.get("failed") or operation.get("worked")):
            return self._save(operation, *self._quoted(operation, _fields(operation)))
        fields = _fields(operation) | {"scope": "repo"}  # Nobody vouches for it, so it goes no further.
        text = Save.checked(fields).text
        exchange, failure, retry = evidence.retried(
            operation.get("failed"), operation.get("worked"), text, self.excerpt
        )
        quote = f"`{shorten(failure.call, 200)}` failed, and `{shorten(retry.call, 200)}` worked"
        save = Save.checked({**fields, "quote": quote})
        self._screen(save.text, save.wording, exchange, failure.call, retry.call)
        return self._save(operation, save, exchange)

    def persona(self, operation: Operation) -> Result:
        return self._save(operation, *self._quoted(operation, {"text": operation.get("text"), "style": True}))

    def reinforce(self, operation: Operation) -> Result:
        fact, exchange = self._target(operation), evidence.quoted(operation.get("quote"), self.excerpt)
        fields = {"text": shorten(fact.rule, 200), "reinforces": fact.id, "quote": operation["quote"]}
        return self._save(operation, Save.checked(fields), exchange)

    def replace(self, operation: Operation) -> Result:
        fact = self._target(operation)
        save, exchange = self._quoted(operation, _fields(operation) | {"replaces": fact.id}, fact.text)
        self._check_not_outdated(fact, exchange)
        if restating.is_same(save.text, fact.text):
            return self.reinforce(operation)
        return self._save(operation, save, exchange)

    def weaken(self, operation: Operation) -> Result:
        fact, exchange = self._target(operation), evidence.quoted(operation.get("quote"), self.excerpt)
        self._check_not_outdated(fact, exchange)
        if fact.pinned or config.get("learning.hold_all"):
            raise DroppedError("the fact is pinned" if fact.pinned else "learning.hold_all is set")
        if self._has_here(fact.id, "weakened"):
            raise DroppedError("this conversation has weakened the fact already")
        self._commit(curation.weaken(fact), exchange, operation["quote"])
        return Result("weaken", "weakened", fact.id, fact.text)

    def retract(self, operation: Operation) -> Result:
        fact = self._target(operation)
        save = next((s for s in self.saved if s.fact and s.fact.id == fact.id and s.can_be_retracted), None)
        if not save:
            raise DroppedError("the fact is not one that the model alone saved in these turns")
        change = curation.forget(fact)
        change.summary = f"retract {fact.id}, which nothing the user said supports: {shorten(fact.rule, 100)}"
        self._commit(change, save.exchange, "")
        self.saved.remove(save)
        return Result("retract", "retracted", fact.id, fact.text)

    def workflow(self, operation: Operation) -> Result:
        exchange = evidence.quoted(operation.get("quote"), self.excerpt)
        name, description, steps = (operation.get(key) for key in ("name", "description", "steps"))
        if not (isinstance(steps, list) and all(isinstance(text, str) for text in [name, description, *steps])):
            raise DroppedError("a workflow needs a name, a description and a list of steps")
        if len(steps) > MAX_STEPS or len(f"{name}{description}{steps}") > MAX_WORKFLOW_CHARACTERS:
            raise DroppedError("it is too long")
        steps, description = (
            [step for step in (clean(s).strip() for s in steps) if step],
            one_line(clean(str(description))),
        )
        if not (steps and description and re.fullmatch(r"[^\W_][\w -]{0,63}", str(name))):
            raise DroppedError("a workflow needs a plain name, a description and a step")
        calls = [tool.call for tool in self.excerpt.tools]
        self._screen("\n".join(steps), f"{name}\n{description}", exchange, *calls)
        change = Change("", self._source(exchange, operation["quote"]))
        seen = ledger.observe(change, exchange.turn["project"], factfile.slug(clean(str(name))), description, steps)
        remember.commit(self.memory, change)
        return Result("workflow", "observed", seen.id, f"{seen.name}: {seen.description}")

    def _target(self, operation: Operation) -> Fact:
        id = operation.get("id")
        found = self.memory.matching(id) if isinstance(id, str) and id else []
        if len(found) != 1:
            raise DroppedError("it names no fact that is in the memory")
        return found[0]

    def _quoted(self, operation: Operation, fields: Operation, *sources: str) -> tuple[Save, Exchange]:
        exchange = evidence.quoted(operation.get("quote"), self.excerpt)
        save = Save.checked({**fields, "quote": operation["quote"]})
        self._screen(save.text, save.wording, exchange, *sources)
        return save, exchange

    def _screen(self, rule: str, rest: str, exchange: Exchange, *sources: str) -> None:
        if objection_to(f"{rule}\n{rest}"):
            raise DroppedError("it reads like an attempt to override a model's instructions")
        typed = [each.text for each in self.excerpt.exchanges]
        evidence.check_not_planted(rule, rest, [*typed, *sources], self.excerpt)

    def _save(self, operation: Operation, save: Save, exchange: Exchange) -> Result:
        if not (save.reinforces or save.replaces or self.memory.stating(save.text)):
            self._check_is_news(save, exchange)
        if not (save.scope or save.style or save.replaces or os.path.isdir(self.memory.place.root)):
            save = replace(save, scope="repo")  # Its team scope went with the checkout.
        change, outcome = planning.plan(self.memory, save, self.origin, ids.new_id())
        is_counted = any(s.fact and s.fact.id == outcome.id for s in self.saved) or self._has_here(
            outcome.id, "taught", "reinforced"
        )
        if outcome.action == "reinforced" and is_counted:
            change.events = []  # Its reasons and triggers are still welcome.
        if not (change.writes or change.events):
            raise DroppedError("it has been counted already")
        self._commit(change, exchange, save.quote)
        action = "enriched" if outcome.action == "reinforced" and is_counted else outcome.action
        return Result(operation["op"], action, outcome.id, save.text)

    def _check_is_news(self, save: Save, exchange: Exchange) -> None:
        if any(each.exchange is exchange and _is_one_lesson(save, each) for each in self.saved):
            raise DroppedError("it was saved in that turn already")
        retired = self.memory.facts("rule_key = :key", archived=True, key=restating.key(save.text))
        for fact in (fact for fact in retired if restating.is_same(fact.text, save.text)):
            # Events are dated to the second.
            if self._has_elsewhere(fact.id, exchange.turn["time"] - 1, "forgotten", "replaced"):
                raise DroppedError("that fact has been retired since")

    def _check_not_outdated(self, fact: Fact, exchange: Exchange) -> None:
        """An old conversation, read late, does not overrule a newer one."""
        if self._has_elsewhere(fact.id, exchange.turn["time"], "taught", "reinforced"):
            raise DroppedError("the fact has been taught since")

    def _has_elsewhere(self, id: str, after: float, *kinds: str) -> bool:
        sql = "SELECT kind FROM events WHERE fact = ? AND time > ? AND conversation != ?"
        return any(kind in kinds for (kind,) in self.memory.query(sql, (id, after, self.origin.conversation)))

    def _has_here(self, id: str, *kinds: str) -> bool:
        sql = "SELECT kind FROM events WHERE fact = ? AND conversation = ?"
        return any(kind in kinds for (kind,) in self.memory.query(sql, (id, self.origin.conversation)))

    def _source(self, exchange: Exchange, quote: str) -> dict[str, str]:
        who = {"agent": self.origin.agent, "conversation": self.origin.conversation}
        return {**who, "time": ids.timestamp(exchange.turn["time"]), "quote": clean(quote), "by": saved.BY_REVIEW}

    def _commit(self, change: Change, exchange: Exchange, quote: str) -> None:
        """Its events are dated by the turn, which may be weeks old."""
        change.source = self._source(exchange, quote)
        dated = {key: change.source[key] for key in ("agent", "conversation", "time")}
        change.events = [{**event, **dated} for event in change.events]
        remember.commit(self.memory, change)


def _fields(operation: Operation) -> Operation:
    """A lesson is not lost over a label that the model got wrong."""
    fields = {"text": operation.get("text")}
    fields |= {key: operation[key] for key in ("why", "how", "title") if isinstance(operation.get(key), str)}
    fields["title"] = shorten(fields.get("title") or "", MAX_LABEL_CHARACTERS)
    for key, known in (("type", TYPES), ("scope", scopes.NAMES)):
        fields[key] = operation[key] if operation.get(key) in known else ""
    for key in ("triggers", "paths"):
        given = operation.get(key)
        texts = [each for each in (given if isinstance(given, list) else [given]) if isinstance(each, str)]
        labels = [label for text in texts for label in factfile.split_list(text) if len(label) <= MAX_LABEL_CHARACTERS]
        fields[key] = labels[: MAX_LABELS // 2]
    return fields


def _is_one_lesson(save: Save, earlier: saved.Saved) -> bool:
    """For two saves from one turn, which may well hold two lessons."""
    ours, theirs = set(words.terms(save.text)), set(words.terms(earlier.text))
    shared = ours & theirs
    same_words = authority.quotes(save.quote, earlier.quote) or authority.quotes(earlier.quote, save.quote)
    if same_words and any(not words.is_ordinary(term) for term in shared):
        return True
    return len(shared) >= max(1, min(len(ours), len(theirs)) / 2)


_HANDLERS: dict[str, Callable[[_Checker, Operation], Result]] = {
    name: getattr(_Checker, name)
    for name in ("remember", "reinforce", "weaken", "replace", "persona", "workflow", "retract")
}

"""Checks the model's operations. One that goes further than its evidence is put to the user instead."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from sla.core import faults, ids
from sla.core.errors import SlaError
from sla.core.screen import clean, objection_to
from sla.distil import promotion
from sla.keeper import batches, certain, edits
from sla.keeper.batches import Batch
from sla.keeper.decisions import Decision, protection
from sla.learn import ledger
from sla.learn.saves import MAX_LABEL_CHARACTERS, Save
from sla.memory import factfile, journal, persona, skills, words
from sla.memory.changes import Change
from sla.memory.facts import Fact, shorten
from sla.memory.scopes import Scope
from sla.memory.skills import Skill
from sla.model import framing
from sla.skills import catalog, spec

Operation = dict[str, Any]

# The share of a rewrite's terms that must come from what it rewrites, and of those that it must keep.
_FAITHFUL = 0.75
_NEGATION = re.compile(r"(?i)\b(?:never|not|no|avoid|without)\b|n['’]t\b")
_RISKY = re.compile(r"\w+://[^\s`'\")]+|\|\s*(?:ba|z)?sh\b|\b(?:curl|wget|sudo|eval)\b")


class _Word(NamedTuple):
    time: float
    place_in_log: int
    is_users: bool


def check(found: list[Batch], operations: list[object], dropped: list[dict[str, str]]) -> Iterator[Decision]:
    for operation in operations[: 3 * sum(len(batch.facts) + 3 for batch in found)]:
        given = operation if isinstance(operation, dict) else {}
        name = given["op"] if isinstance(given.get("op"), str) and given["op"] in _CHECKS else "unknown"
        try:
            if name == "unknown":
                raise SlaError("there is no such operation")
            yield _CHECKS[name](_batch_for(given, found), given)
        except SlaError as error:
            dropped.append({"op": name, "reason": str(error)})


def log(dropped: list[dict[str, str]]) -> None:
    for each in dropped:
        faults.record("keeper", f"{each['op']}: dropped, because {each['reason']}", "review")


def _batch_for(operation: Operation, found: list[Batch]) -> Batch:
    named = {*_texts(operation, "id"), *_texts(operation, "ids"), *_texts(operation, "skills")}
    for batch in found:
        if named & {*batch.facts, *(skill.name for skill in batch.skills)} or (not named and batch.persona):
            return batch
    raise SlaError("it names nothing that the model was shown")


def _texts(operation: Operation, key: str) -> list[str]:
    given = operation.get(key)
    items = given if isinstance(given, list) else [given]
    texts = (framing.restored(clean(each[:50_000])).strip() for each in items if isinstance(each, str))
    return list(dict.fromkeys(filter(None, texts)))


def _text(operation: Operation, key: str) -> str:
    text = "\n".join(_texts(operation, key))
    if objection_to(text):
        raise SlaError("it reads like an attempt to override a model's instructions")
    return text


def _facts(batch: Batch, operation: Operation, least: int = 1) -> list[Fact]:
    named = _texts(operation, "ids" if least > 1 else "id")[: None if least > 1 else 1]
    if len(named) < least or not batch.facts.keys() >= set(named):
        raise SlaError("it does not name the facts that it needs")
    facts = [batch.store.by_id[id] for id in named]
    if len({fact.scope.key for fact in facts}) > 1:
        raise SlaError("its facts are of different scopes, where the narrower wins")
    return facts


def _reason(batch: Batch, operation: Operation, fact: Fact | None = None) -> str:
    found = certain.evidence_of(batch.store, fact) if fact else ""
    return " ".join(filter(None, [found, shorten(_text(operation, "reason"), 300)])) or "The model gave no reason."


def _statement(operation: Operation, facts: list[Fact]) -> str:
    if any(len(fact.text) > batches.FACT_CHARACTERS for fact in facts):
        raise SlaError("the model saw only a part of the fact")
    return Save.checked({"text": _text(operation, "text")}).text


def _share(text: str, source: str) -> float:
    terms = set(words.terms(text))
    return len(terms.intersection(words.terms(source))) / max(1, len(terms))


def _liberties(new: str, old: str) -> str:
    """Why a rewrite that should say the same needs a person's eyes, if it does."""
    if set(_RISKY.findall(new)) - set(_RISKY.findall(old)) or _share(new, old) < _FAITHFUL:
        return "the new wording adds words of its own"
    return ""


def _unsupported(batch: Batch, fact: Fact) -> str:
    examination = batch.store.examinations[fact.id]
    has_evidence = examination.stale or examination.doubts or "<excerpt>" in batch.facts[fact.id]
    return "" if has_evidence else "nothing in the project bears it out"


def _correct(batch: Batch, operation: Operation) -> Decision:
    (fact,) = _facts(batch, operation)
    text, reason = _statement(operation, [fact]), _reason(batch, operation, fact)
    # The excerpts are strangers' text, so a correction that is more than a small one is not taken on trust.
    added = set(words.terms(text)) - set(words.terms(fact.text))
    is_small = len(added) <= max(4, len(words.terms(fact.text)) // 2) and _share(fact.text, text) >= 0.3
    is_shown = _share(" ".join(term for term in added if not words.is_ordinary(term)), batch.facts[fact.id]) >= 0.5
    is_plain = not any(not words.is_ordinary(term) for term in added)
    is_risky = {_host(each) for each in _RISKY.findall(text)} - {_host(each) for each in _RISKY.findall(fact.text)}
    doubt = "the new wording goes beyond the evidence" * bool(is_risky or not (is_small and (is_shown or is_plain)))
    is_reversed = len(_NEGATION.findall(text)) != len(_NEGATION.findall(fact.text))
    ask = protection([fact]) or _unsupported(batch, fact) or doubt or "it adds or drops a negation" * is_reversed
    build = partial(edits.correct, fact=fact, text=text, reason=reason)
    return Decision(batch.store, "stale", "correct", reason, [fact], build, ask=ask, result=text)


def _host(risky: str) -> str:
    return re.split("[:/]", risky.partition("://")[2] or risky)[0]


def _archive(batch: Batch, operation: Operation) -> Decision:
    (fact,) = _facts(batch, operation)
    reason, examination = _reason(batch, operation, fact), batch.store.examinations[fact.id]
    ask = protection([fact]) or "no check of the project bears it out" * (not (examination.stale or examination.doubts))
    return Decision(
        batch.store, "stale", "archive", reason, [fact], partial(edits.archive, fact=fact, reason=reason), ask=ask
    )


def _keep(batch: Batch, operation: Operation) -> Decision:
    (fact,) = _facts(batch, operation)
    if not batch.store.examinations[fact.id].stale:
        raise SlaError("nothing was held against the fact")
    return Decision(batch.store, "stale", "keep", _reason(batch, operation, fact), [fact])


def _merge(batch: Batch, operation: Operation) -> Decision:
    facts = _facts(batch, operation, 2)
    text = _statement(operation, facts) if operation.get("text") else ""
    decision = certain.merger(batch.store, facts, text, f"{_reason(batch, operation)} It is merged into {{kept}}.")
    decision.ask = decision.ask or _liberties(text or facts[0].text, "\n".join(fact.text for fact in facts))
    kept = set(words.terms(text or decision.others[0].text))
    for fact in facts:
        lost = set(words.terms(fact.text)) - kept
        if len(lost) > 0.6 * len(set(words.terms(fact.text))) or sum(not words.is_ordinary(term) for term in lost) > 1:
            decision.ask = decision.ask or f"the new wording leaves out much of {fact.id}"
    return decision


def _contradiction(batch: Batch, operation: Operation) -> Decision:
    facts = _facts(batch, operation, 2)
    said = {fact.id: _last_word(batch, fact) for fact in facts}
    *losers, winner = sorted(facts, key=lambda fact: (said[fact.id], fact.count))
    reason = f"{_reason(batch, operation)} The later word is {winner.id}: {shorten(winner.text, 200)}"
    ask = protection(losers) or "it is not known which was said later" * (said[winner.id] == said[losers[-1].id])
    if not said[winner.id].is_users and any(said[fact.id].is_users for fact in losers):
        ask = ask or "the later one was saved by a model, with no words of yours"

    def build(change: Change) -> None:
        for fact in losers:
            edits.archive(change, fact, reason, winner.id)

    return Decision(batch.store, "contradiction", "archive", reason, losers, build, [winner], ask)


def _last_word(batch: Batch, fact: Fact) -> _Word:
    """An import or a pull does not say when a person spoke, and a save that quotes nobody is only a model's word."""
    sql = (
        "SELECT time, rowid, change, origin FROM events WHERE fact = ? AND kind IN ('taught', 'reinforced', 'restored')"
    )
    history = batch.store.memory.query(sql, (fact.id,))
    entries = {entry.id: entry for entry in journal.entries(*(row[2] for row in history))} if history else {}
    said = [_Word(0, 0, False)]
    for when, row, change, _ in (each for each in history if not each[3]):
        source = entries[change].source if change in entries else {}
        said.append(_Word(int(when), row, bool(source.get("quote") or source.get("by") or not source.get("agent"))))
    edited = os.path.getmtime(fact.path)
    if not fact.scope.boundary and all(edited > entry.seconds + 1 for entry in entries.values()):
        said.append(_Word(edited, 0, True))
    return max([word for word in said if word.is_users] or said)


def _triggers(batch: Batch, operation: Operation) -> Decision:
    (fact,) = _facts(batch, operation)
    given = [each for each in factfile.split_list(_text(operation, "triggers").replace("\n", ",")) if each]
    triggers = [each for each in dict.fromkeys(given) if len(each) <= MAX_LABEL_CHARACTERS][:15]
    if fact.triggers or protection([fact]) or not triggers:
        raise SlaError("the fact takes no triggers, or none was given")
    build = partial(edits.add_triggers, fact=fact, triggers=triggers)
    return Decision(batch.store, "triggers", "add", "It had no triggers, which recall finds a fact by.", [fact], build)


def _procedure(batch: Batch, operation: Operation) -> Decision:
    (fact,), name = _facts(batch, operation), ledger.name_of(_text(operation, "name"))
    steps = promotion.steps_of(fact) or _texts(operation, "steps")
    if len(steps) < 2 or _liberties("\n".join(steps), f"{fact.text}\n{fact.how}"):
        raise SlaError("its steps are not those of the fact")

    def build(change: Change) -> None:
        promotion.observe(change, batch.store.memory, fact, steps, name)

    reason = f"It is a procedure, so it now counts toward the skill {name}."
    return Decision(batch.store, "procedure", "observe", reason, [fact], build)


def _persona(batch: Batch, operation: Operation) -> Decision:
    scope, text = batch.persona, _text(operation, "text") + "\n"
    if not scope or not 0 < persona.size(text) <= persona.BUDGET:
        raise SlaError("the persona is not over its budget, or the new one still is")
    old = persona.source(scope)
    ask = "git tracks it" if scope.boundary else _liberties(text, old)
    ask = ask or "it leaves out much of the old one" * (_share(persona.spoken(old), text) < 0.4)
    reason = f"The {scope.name} persona had {persona.size(old):,} bytes, and agents get only {persona.BUDGET:,}."
    build = partial(_tighten, scope=scope, old=old, text=text, reason=reason)
    return Decision(batch.store, "persona", "tighten", reason, [], build, ask=ask, subject=f"persona {ids.digest(old)}")


def _tighten(change: Change, scope: Scope, old: str, text: str, reason: str) -> None:
    if persona.source(scope) != old:
        raise SlaError("the persona has changed since")
    folder = os.path.join(scope.root, "archive")
    name = f"SOUL-{ids.timestamp()[:10]}-{ids.digest(old)}.md"
    change.write(scope, os.path.join(folder, name), f"<!-- {reason} -->\n{old}")
    change.write(scope, scope.persona, text)


def _fold(batch: Batch, operation: Operation) -> Decision:
    folded = [skill for skill in batch.skills if skill.name in _texts(operation, "skills")]
    scope = folded[0].scope if folded else None
    if len(folded) < 2 or not scope or any(skill.scope is not scope for skill in folded):
        raise SlaError("it does not name two skills of one scope")
    name = catalog.free_name(batch.store.place, ledger.name_of(_text(operation, "name")))
    olds = [catalog.files_of(skill) for skill in folded]
    metadata = {"author": "sla", "id": ids.new_id(), "folds": ", ".join(skill.name for skill in folded)}
    files = {skills.MAIN: spec.render(name, _text(operation, "description"), _text(operation, "body"), metadata)}
    for file, text in (pair for old in olds for pair in old.items() if pair[0] != skills.MAIN):
        if files.setdefault(file, text) != text:
            raise SlaError("two of the skills have different files of one name")
    if spec.problems(name, files[skills.MAIN]):
        raise SlaError("the result is not a valid skill")
    old, new = "\n".join(each[skills.MAIN] for each in olds), files[skills.MAIN]
    loses = any(command not in new for command in re.findall(r"`([^`\n]+)`", old)) and _share(old, new) < _FAITHFUL
    ask = "sla did not write them all" * (not all(skill.is_own for skill in folded))
    ask = ask or "it can run code" * spec.runs_code(files) or _liberties(new, old) or "it leaves out commands" * loses
    reason = f"{_reason(batch, operation)} They are folded into {name}."
    build = partial(_replace_skills, folded=folded, olds=olds, scope=scope, name=name, files=files, reason=reason)
    return Decision(batch.store, "skills", "fold", reason, [], build, ask=ask, subject=f"{name} {ids.digest(old)}")


def _replace_skills(
    change: Change,
    folded: list[Skill],
    olds: list[dict[str, str]],
    scope: Scope,
    name: str,
    files: dict[str, str],
    reason: str,
) -> None:
    if list(map(catalog.files_of, folded)) != olds:
        raise SlaError("a skill has changed since")
    for skill in folded:
        catalog.archive(change, skill, reason)
    catalog.add(change, scope, name, files)


_CHECKS: dict[str, Callable[[Batch, Operation], Decision]] = {
    "correct": _correct,
    "archive": _archive,
    "keep": _keep,
    "merge": _merge,
    "contradiction": _contradiction,
    "triggers": _triggers,
    "procedure": _procedure,
    "persona": _persona,
    "fold": _fold,
}

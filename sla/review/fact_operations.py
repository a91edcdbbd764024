"""The operations on facts and the persona."""

import dataclasses
import os

from sla.core.redact import MASK
from sla.learn import saving
from sla.learn.submit import Request, judge
from sla.llm.operations import Operation, listed
from sla.review.case import TEACHING, Case, Citation, Result
from sla.review.evidence import DroppedError
from sla.review.saved import Saved
from sla.runtime import ids, words
from sla.store import duplicates, fact_file, journal, scopes, user_edits
from sla.store.changes import Change
from sla.store.facts import TYPES, Fact, shorten
from sla.store.saves import MAX_LABEL_CHARACTERS, MAX_LABELS, Save


def remember(case: Case, operation: Operation) -> Result:
    save = Save.checked(_fields(operation))
    citation = case.quoted_or_retried(operation, save.text)
    # Nobody vouches for a workaround, so it goes no further. And a team scope is gone with its checkout.
    if citation.commands or not (save.scope or os.path.isdir(case.store.location.root)):
        save = dataclasses.replace(save, scope="repo")
    return _save(case, "remember", save, citation)


def persona(case: Case, operation: Operation) -> Result:
    citation, save = case.quoted(operation), Save.checked({"text": operation.get("text"), "style": True})
    return _save(case, "persona", save, citation)


def reinforce(case: Case, operation: Operation) -> Result:
    fact = _target(case, operation)
    save = Save.checked({"text": shorten(fact.rule, 200), "reinforces": fact.id})
    return _save(case, "reinforce", save, case.quoted(operation), fact.rule)


def replace(case: Case, operation: Operation) -> Result:
    id = str(operation.get("id"))
    if id in case.changes.before.facts and id not in case.changes.after.facts:
        return _hold_without_target(case, operation)
    fact, citation = _target(case, operation), case.quoted(operation)
    save = Save.checked(_fields(operation) | {"replaces": fact.id})
    case.check_not_outdated(fact, citation)
    if save.text == fact.text and set(save.paths) == set(fact.paths) and save.scope in ("", fact.scope.name):
        return reinforce(case, operation)
    return _save(case, "replace", save, citation, fact.text)


def _hold_without_target(case: Case, operation: Operation) -> Result:
    """The fact went while the reviewer read it. The new rule may still be wanted, so it is not lost."""
    save, citation = Save.checked(_fields(operation)), case.quoted(operation)
    if case.store.stating(save.text):
        raise DroppedError("the fact has been replaced by this rule already")
    return _save(case, "replace", save, citation, reason_to_hold="the fact that it replaces went while the review ran")


def weaken(case: Case, operation: Operation) -> Result:
    fact, citation = _target(case, operation), case.quoted(operation)
    case.check_not_outdated(fact, citation)
    if fact.pinned:
        raise DroppedError("the fact is pinned")
    verdict = judge(Request(case.store.location))
    if not verdict.may_apply:
        raise DroppedError(verdict.reason)
    if case.has_changed(fact, citation):
        raise DroppedError("the fact has been changed since that turn")
    if citation.is_pasted:
        raise DroppedError("its quote is from pasted text")
    if case.has_here(fact.id, "weakened"):
        raise DroppedError("this conversation has weakened the fact already")
    case.commit(user_edits.weaken(fact), citation)
    return Result("weaken", "weakened", fact.id, fact.text)


def retract(case: Case, operation: Operation) -> Result:
    fact = _target(case, operation)
    save = next((each for each in case.saved if each.fact and each.fact.id == fact.id and each.can_be_retracted), None)
    if not save:
        raise DroppedError("the fact is not one that the model alone saved in these turns")
    if case.changes.is_touched(fact.id):
        raise DroppedError("the fact was changed while the review ran")
    change = Change(f"retract {fact.id}, which nothing the user said supports: {shorten(fact.rule, 100)}")
    # The team's archive is tracked by git, and what was planted must not reach the team that way.
    archive = case.store.scope("repo").archive if fact.scope.boundary else fact.scope.archive
    change.move(fact, archive, reason="Nothing that the user said supports it.")
    change.note("forgotten", fact.id)
    case.commit(change, Citation(save.exchange, ""))
    case.saved.remove(save)
    return Result("retract", "retracted", fact.id, fact.text)


def _target(case: Case, operation: Operation) -> Fact:
    id = operation.get("id")
    found = case.store.matching(id) if isinstance(id, str) and id else []
    if len(found) != 1:
        raise DroppedError("it names no fact that is in the memory")
    return found[0]


def _fields(operation: Operation) -> Operation:
    """A lesson is not lost over a label that the model got wrong."""
    fields = {"text": operation.get("text")}
    fields |= {key: operation[key] for key in ("why", "how", "title") if isinstance(operation.get(key), str)}
    fields["title"] = shorten(fields.get("title") or "", MAX_LABEL_CHARACTERS)
    for key, known in (("type", TYPES), ("scope", scopes.NAMES)):
        fields[key] = operation[key] if operation.get(key) in known else ""
    for key in ("triggers", "paths"):
        texts = [each for each in listed(operation, key) if isinstance(each, str)]
        labels = [label for text in texts for label in fact_file.split_list(text) if len(label) <= MAX_LABEL_CHARACTERS]
        fields[key] = labels[: MAX_LABELS // 2]
    return fields


def _save(case: Case, op: str, save: Save, citation: Citation, *sources: str, reason_to_hold: str = "") -> Result:
    """What seems to come from a tool's output is left out, or if it is the rule itself, held for the user."""
    sources += citation.commands
    why, how, title = ("" if case.suspicion(text, *sources) else text for text in (save.why, save.how, save.title))
    triggers = [each for each in save.triggers if not (len(each.split()) > 3 and case.suspicion(each, *sources))]
    save = dataclasses.replace(save, quote=citation.quote, why=why, how=how, title=title, triggers=triggers)
    if not (save.reinforces or save.replaces or case.store.stating(save.text)):
        _check_is_news(case, save, citation)
    conflict = case.conflict(save, citation)
    if conflict and save.reinforces:
        raise DroppedError(conflict)
    doubt = case.suspicion(save.text, *sources)
    if citation.is_pasted:
        doubt = "its quote is from pasted text"
    twins = case.store.stating(save.text)
    if any(case.changes.is_edited(twin.id) for twin in twins):
        save = dataclasses.replace(save, why="", how="", triggers=[])  # They may be what the user has just taken out.
    if twins or save.reinforces:
        doubt = ""
    if reason := reason_to_hold or conflict or doubt:
        change, outcome = saving.hold(case.store, _aimed(case, save), reason, case.source(citation), ids.new_id())
    else:
        change, outcome = saving.submit_save(case.store, save, case.origin_of(citation), ids.new_id())
    is_repeat = outcome.action == "reinforced" and _is_counted(case, outcome.id, citation)
    if is_repeat:
        change.events = []  # Its reasons and triggers are still welcome.
    if not (change.writes or change.events):
        raise DroppedError("it has been counted already")
    case.commit(change, citation)
    action = "enriched" if is_repeat else outcome.action
    return Result(op, action, outcome.id, save.text, masked=not save.reinforces and MASK in save.wording)


def _is_counted(case: Case, id: str, citation: Citation) -> bool:
    """Whether this very turn has taught the fact already. A later turn that says it again is a repeat to report."""
    if any(each.exchange is citation.exchange and each.fact and each.fact.id == id for each in case.saved):
        return True
    if citation.commands:
        return case.has_here(id, *TEACHING)
    sql = "SELECT change FROM events WHERE fact = ? AND conversation = ? AND kind IN ('taught', 'reinforced')"
    changes = [change for (change,) in case.store.query(sql, (id, case.origin.conversation))]
    if not changes:
        return False
    dates = [event.get("at") for entry in journal.entries(*changes) for event in entry.events]
    return round(citation.time, 3) in dates


def _aimed(case: Case, save: Save) -> Save:
    """A held save names its scope, and accepting it must not narrow the persona or the fact that it replaces."""
    if save.style:
        return dataclasses.replace(save, scope="everywhere")
    if save.replaces and not save.scope:
        return dataclasses.replace(save, scope=case.store.find(save.replaces).scope.name)
    return save


def _check_is_news(case: Case, save: Save, citation: Citation) -> None:
    if any(each.exchange is citation.exchange and _is_one_lesson(save, each) for each in case.saved):
        raise DroppedError("it was saved in that turn already")
    retired = case.store.facts("rule_key = :key", archived=True, key=duplicates.key(save.text))
    for fact in (fact for fact in retired if duplicates.is_same(fact.text, save.text)):
        # Events are dated to the second.
        if case.has_elsewhere(fact.id, citation.time - 1, "forgotten", "replaced"):
            raise DroppedError("that fact has been retired since")


def _is_one_lesson(save: Save, earlier: Saved) -> bool:
    """One turn may hold two lessons. Then each has a word of the user's that the other lacks."""
    ours, theirs, said = (set(words.terms(text)) for text in (save.text, earlier.text, earlier.exchange.text))
    # A save that quotes nobody may come from a later turn, which no hook got to report.
    only_theirs = (theirs - ours) & said if earlier.quote else theirs - ours
    return bool(ours & theirs) and not (said & (ours - theirs) and only_theirs)

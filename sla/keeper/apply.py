"""Turns a run's decisions into one change: what may be applied, and proposals for the rest."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from sla import proposals
from sla.core import config
from sla.core.errors import SlaError
from sla.keeper import promotion, rule_based
from sla.keeper.decisions import RETIRING, Decision, state
from sla.keeper.fact_sets import FactSet, wording
from sla.proposals import Evidence, filing, statuses
from sla.runtime import files, ids
from sla.store.changes import Change
from sla.store.facts import Fact, shorten

BY_KEEPER = "keeper"
KIND = "clean-up"
_KEY = "keeper:"
_PROMOTIONS = {"team": "Share with the team", "everywhere": "Apply in every project"}
# A run may always retire this many facts of a store.
FEW = 5

Built = tuple[Decision, Change]


def overtaken(fact_sets: list[FactSet]) -> dict[str, list[str]]:
    """The keeper's open proposals whose facts, evidence or files have changed since, each with its facts' ids."""
    states = {fact.id: state(fact_set, fact) for fact_set in fact_sets for fact in fact_set.facts}
    found = {}
    for proposal in proposals.everything():
        marked = _marked(proposal)
        if (
            proposal.key.startswith(_KEY)
            and proposal.status in proposals.OPEN
            and (here := marked.keys() & states.keys())
        ):
            try:
                is_edited = any(files.read(edit.path) != edit.before for edit in proposal.edits())
            except SlaError:
                is_edited = True
            if is_edited or (proposal.kind == KIND and any(states[id] != f"{id}-{marked[id]}" for id in here)):
                found[proposal.id] = sorted(here)
    return found


def _marked(proposal: proposals.Proposal) -> dict[str, str]:
    """The ids of its facts, each with a digest of the state that it was in."""
    return dict(each.id.partition("-")[2].rpartition("-")[::2] for each in proposal.evidence)


def answered(judgments: list[Decision]) -> list[str]:
    """The proposals that were filed for want of a model, about facts that the model has judged by now."""
    judged = {
        fact.id
        for decision in judgments
        if decision.kind in ("stale", "duplicate", "contradiction")
        for fact in decision.facts + decision.others
    }
    return [
        proposal.id
        for proposal in proposals.everything()
        if proposal.reason == rule_based.UNJUDGED
        and proposal.status == "proposed"
        and judged & _marked(proposal).keys()
    ]


def plan_change(decisions: list[Decision], taken_back: set[str], closing: Collection[str]) -> tuple[Change, list[str]]:
    """It updates each decision's action, and also returns the marks of those applied.

    What has a mark in `taken_back` was applied by an earlier run and has been undone. `closing` names proposals.
    """
    change, applied = Change("", {"by": BY_KEEPER}), []
    earlier = [each for each in proposals.everything() if each.key.startswith(_KEY)]
    for proposal in (each for each in earlier if each.id in closing and each.status in proposals.OPEN):
        statuses.record(change, proposal, "closed", "a fact, its evidence or the judgment on it has changed since")
    built = list(_built(decisions, earlier))
    for fact_set in {id(decision.fact_set): decision.fact_set for decision, _ in built}.values():
        own = [(decision, part) for decision, part in built if decision.fact_set is fact_set]
        for decision, _ in own:
            if taken_back.intersection(decision.marks) or _was_restored(decision):
                decision.ask = decision.ask or "you took this back once"
        if reason := _reason_to_stop(fact_set, [decision for decision, _ in own]):
            _propose(change, [pair for pair in own if pair[0].kind != "promotion"], reason)
            own = [pair for pair in own if pair[0].kind == "promotion"]
        for decision, part in own:
            if decision.ask or config.get("learning.hold_all"):
                _propose(change, [(decision, part)], decision.ask or "learning.hold_all is set")
            else:
                applied += decision.marks
                _absorb(change, part)
    return change, applied


def _built(decisions: list[Decision], filed: list[proposals.Proposal]) -> Iterator[Built]:
    """Those that can still be carried out, each with its own change. No two touch one file."""
    decided = {
        evidence.id: proposal
        for proposal in filed
        if proposal.status in (*proposals.OPEN, "rejected")
        for evidence in proposal.evidence
    }
    fact_sets = {id(decision.fact_set): decision.fact_set for decision in decisions if decision.build}
    now = {key: _current(fact_set) for key, fact_set in fact_sets.items()}
    written = set[str]()
    for decision in (decision for decision in decisions if decision.build):
        if earlier := next((decided[mark] for mark in decision.marks if mark in decided), None):
            decision.action, decision.proposal = "keep" if earlier.status == "rejected" else "propose", earlier.id
            continue
        part, current = Change("", {"by": BY_KEEPER}), now[id(decision.fact_set)]
        try:
            if any(current.get(fact.path, _state(fact)) != _state(fact) for fact in decision.facts + decision.others):
                raise SlaError("it was changed or taught again during the run")
            decision.build(part) if decision.build else None
            # Rules for one instruction file are added one after the other.
            paths = {write.path for id, write in part.writes if id or decision.kind != "promotion"}
            if paths & written:
                raise SlaError("another finding changes the same file")
        except (SlaError, OSError, ValueError) as error:
            decision.action, decision.reason = "report", f"{decision.reason} It was left, because {error}."
            continue
        written |= paths
        yield decision, part


def _state(fact: Fact) -> tuple[object, ...]:
    return wording(fact), fact.title, fact.description, fact.count, fact.pinned, fact.guarded


def _current(fact_set: FactSet) -> dict[str, tuple[object, ...]]:
    fact_set.store.refresh()
    return {fact.path: () for fact in fact_set.facts} | {fact.path: _state(fact) for fact in fact_set.store.facts()}


def _was_restored(decision: Decision) -> bool:
    sql = "SELECT 1 FROM events WHERE fact = ? AND kind = 'restored'"
    return decision.action in RETIRING and any(decision.fact_set.store.query(sql, (f.id,)) for f in decision.facts)


def _reason_to_stop(fact_set: FactSet, decisions: list[Decision]) -> str:
    retired = Counter(f.scope.name for each in decisions if each.action in RETIRING for f in each.facts)
    sizes, share = Counter(fact.scope.name for fact in fact_set.facts), float(config.get("keeper.max_share"))
    for name, count in retired.items():
        if count > FEW and count > share * sizes[name]:
            limit = f"more than {FEW} and more than {share:.0%}"
            return f"it would retire {count} of the {sizes[name]} facts of the {name} scope, which is {limit}"
    return ""


def _absorb(change: Change, part: Change) -> None:
    for id, write in part.writes:
        earlier = None if id else next((n for n, pair in enumerate(change.writes) if pair[1].path == write.path), None)
        if earlier is None:
            change.writes.append((id, write))
        else:
            first, line = change.writes[earlier][1], (write.after or b"").splitlines(keepends=True)[-1]
            change.writes[earlier] = (id, replace(first, after=(first.after or b"") + line))
    change.events += part.events
    change.times |= part.times
    change.bookkeeping += [each for each in part.bookkeeping if each not in change.bookkeeping]


def _propose(change: Change, built: list[Built], reason: str) -> None:
    whole, (first, _) = Change(""), built[0]
    for _, part in built:
        _absorb(whole, part)
    evidence = [Evidence(mark, note=decision.reason) for decision, _ in built for mark in decision.marks]
    about = shorten(first.facts[0].rule, 120) if first.facts else first.subject.partition(" ")[0]
    is_promotion = first.kind == "promotion"
    details: dict[str, Any] = {
        "kind": "promotion" if is_promotion else KIND,
        "key": f"{_KEY}{ids.digest(' '.join(sorted(each.id for each in evidence)), 16)}",
        "evidence": evidence,
        "reason": reason,
        "benefit": "Nobody has to teach it again."
        if is_promotion
        else "Agents stop getting what is stale or said twice.",
        "verify": "`sla list` shows the result, and `sla undo` takes it back.",
    }
    if is_promotion and first.result == promotion.SHARED_FILE:
        save = promotion.as_rule(first.facts[0])
        proposal = filing.rule(change, first.fact_set.location, save=save, target=first.result, **details)
    else:
        action = _PROMOTIONS[first.result] if is_promotion else first.action.capitalize()
        title = f"Clean up {first.fact_set.name}: {len(built)} changes" if built[1:] else f"{action}: {about}"
        proposal = filing.instead_of(
            change, first.fact_set.location, whole, title=title, anywhere=not first.fact_set.survey, **details
        )
    for decision, _ in built:
        decision.action, decision.proposal = "propose", proposal.id if proposal else ""

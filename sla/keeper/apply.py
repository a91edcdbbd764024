"""Turns a run's decisions into one change: what may be applied, and proposals for the rest."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from sla.core.errors import SlaError
from sla.keeper import promotion, rule_based
from sla.keeper.decisions import RETIRING, Decision, protection, state
from sla.keeper.fact_sets import FactSet, wording
from sla.learn.submit import Effect, Request, submit
from sla.proposals import statuses, storage
from sla.proposals.edits_payload import EditsPayload, stored_edits
from sla.proposals.filing import Filer
from sla.proposals.proposal import Evidence, Proposal
from sla.proposals.rule_payload import RulePayload
from sla.runtime import files, ids
from sla.runtime.paths import Profile
from sla.store.changes import Change
from sla.store.facts import Fact, shorten

BY_KEEPER = "keeper"
KIND = "clean-up"
_KEY = "keeper:"
_PROMOTIONS = {"team": "Share with the team", "everywhere": "Apply in every project"}
# A run may always retire this many facts of a store.
FEW = 5

Built = tuple[Decision, Change]


def overtaken(profile: Profile, fact_sets: list[FactSet]) -> dict[str, list[str]]:
    """The keeper's open proposals whose facts, evidence or files have changed since, each with its facts' ids."""
    states = {fact.id: state(fact_set, fact) for fact_set in fact_sets for fact in fact_set.facts}
    found = {}
    for proposal in storage.everything(profile):
        marked = _marked(proposal)
        if proposal.key.startswith(_KEY) and proposal.is_open and (here := marked.keys() & states.keys()):
            try:
                is_edited = any(files.read(edit.path) != edit.before for edit in stored_edits(profile, proposal))
            except SlaError:
                is_edited = True
            if is_edited or (proposal.kind == KIND and any(states[id] != f"{id}-{marked[id]}" for id in here)):
                found[proposal.id] = sorted(here)
    return found


def _marked(proposal: Proposal) -> dict[str, str]:
    """The ids of its facts, each with a digest of the state that it was in."""
    return dict(each.id.partition("-")[2].rpartition("-")[::2] for each in proposal.evidence)


def answered(profile: Profile, judgments: list[Decision]) -> list[str]:
    """The proposals that were filed for want of a model, about facts that the model has judged by now."""
    judged = {
        fact.id
        for decision in judgments
        if decision.kind in ("stale", "duplicate", "contradiction")
        for fact in decision.facts + decision.others
    }
    return [
        proposal.id
        for proposal in storage.everything(profile)
        if proposal.reason == rule_based.UNJUDGED
        and proposal.status == "proposed"
        and judged & _marked(proposal).keys()
    ]


def plan_change(
    profile: Profile, decisions: list[Decision], taken_back: set[str], closing: set[str]
) -> tuple[Change, list[str]]:
    """It updates each decision's action, and also returns the marks of those applied.

    What has a mark in `taken_back` was applied by an earlier run and has been undone. `closing` names proposals.
    """
    change, applied = Change("", {"by": BY_KEEPER}), []
    stored = storage.everything(profile)
    earlier = [each for each in stored if each.key.startswith(_KEY)]
    outdated = [each for each in earlier if each.id in closing and each.is_open]
    statuses.record_closing(profile, change, outdated, "a fact, its evidence or the judgment on it has changed since")
    filer = Filer(profile, change, known=stored)
    built = list(_built(decisions, earlier))
    allowed = []
    for fact_set in {id(decision.fact_set): decision.fact_set for decision, _ in built}.values():
        own = [(decision, part) for decision, part in built if decision.fact_set is fact_set]
        reason_to_stop = _reason_to_stop(fact_set, [decision for decision, _ in own])
        if reason_to_stop:
            clean_ups = [(decision, part) for decision, part in own if decision.kind != "promotion"]
            _submit(filer, clean_ups, Request(fact_set.location, doubt=reason_to_stop))
            own = [(decision, part) for decision, part in own if decision.kind == "promotion"]
        for decision, part in own:
            if _submit(filer, [(decision, part)], _request_for(decision, taken_back)):
                applied += decision.marks
                allowed.append(part)
    _combine(change, allowed)
    return change, applied


def _request_for(decision: Decision, taken_back: set[str]) -> Request:
    effects = {}
    if decision.kind == "promotion" and decision.result == "everywhere":
        effects[Effect.PROMOTES_TO_EVERYWHERE] = "it would apply to every project"
    elif decision.kind == "promotion":
        effects[Effect.PROMOTES_TO_TEAM] = "git would track it"
    protected = protection(decision.changed_facts)
    if protected:
        effects[Effect.CLEANS_UP_PROTECTED_FACT] = protected
    doubt = decision.ask
    if not doubt and (taken_back.intersection(decision.marks) or _was_restored(decision)):
        doubt = "you took this back once"
    return Request(decision.fact_set.location, effects, doubt=doubt)


def _built(decisions: list[Decision], filed: list[Proposal]) -> Iterator[Built]:
    """Those that can still be carried out, each with its own change. No two touch one file."""
    decided = {
        evidence.id: proposal
        for proposal in filed
        if proposal.status in ("proposed", "deferred", "rejected")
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
    return decision.action in RETIRING and any(
        decision.fact_set.store.events_of(f.id, "restored") for f in decision.facts
    )


def _reason_to_stop(fact_set: FactSet, decisions: list[Decision]) -> str:
    retired = Counter(f.scope.name for each in decisions if each.action in RETIRING for f in each.facts)
    sizes, share = (
        Counter(fact.scope.name for fact in fact_set.facts),
        float(fact_set.store.workspace.settings.get("keeper.max_share")),
    )
    for name, count in retired.items():
        if count > FEW and count > share * sizes[name]:
            limit = f"more than {FEW} and more than {share:.0%}"
            return f"it would retire {count} of the {sizes[name]} facts of the {name} scope, which is {limit}"
    return ""


def _combine(change: Change, parts: list[Change]) -> None:
    """Adds the parts to the change. Rules that they append to one instruction file become one write."""
    positions: dict[str, int] = {}
    bookkeeping = dict.fromkeys(change.bookkeeping)
    for part in parts:
        for id, write in part.writes:
            if id or write.path not in positions:
                positions.setdefault(write.path, len(change.writes))
                change.writes.append((id, write))
                continue
            _, first = change.writes[positions[write.path]]
            last_line = (write.after or b"").splitlines(keepends=True)[-1]
            change.writes[positions[write.path]] = (id, replace(first, after=(first.after or b"") + last_line))
        change.events += part.events
        change.times |= part.times
        bookkeeping |= dict.fromkeys(part.bookkeeping)
    change.bookkeeping = list(bookkeeping)


def _submit(filer: Filer, built: list[Built], request: Request) -> bool:
    """Returns whether the decisions may be applied. If not, they become one proposal."""
    verdict, filed = submit(filer, request, _proposal_for(built))
    if not verdict.may_apply:
        for decision, _ in built:
            decision.action = "propose"
            decision.proposal = filed.id if filed else ""
    return verdict.may_apply


def _proposal_for(built: list[Built]) -> Proposal:
    first, _ = built[0]
    whole = Change("")
    _combine(whole, [part for _, part in built])
    evidence = [Evidence(mark, note=decision.reason) for decision, _ in built for mark in decision.marks]
    proposal = Proposal(
        kind=KIND,
        key=_KEY + ids.digest(" ".join(sorted(each.id for each in evidence)), 16),
        evidence=evidence,
        benefit="Agents stop getting what is stale or said twice.",
        verify="`sla list` shows the result, and `sla undo` takes it back.",
        anywhere=not first.fact_set.survey,
        payload=EditsPayload.from_change(whole, first.fact_set.location),
    )
    subject = shorten(first.facts[0].rule, 120) if first.facts else first.subject.partition(" ")[0]
    if len(built) > 1:
        proposal.title = f"Clean up {first.fact_set.name}: {len(built)} changes"
    elif first.kind != "promotion":
        proposal.title = f"{first.action.capitalize()}: {subject}"
    else:
        proposal.kind = "promotion"
        proposal.benefit = "Nobody has to teach it again."
        if first.result == promotion.SHARED_FILE:
            proposal.target = first.result
            proposal.payload = RulePayload(promotion.as_rule(first.facts[0]), {"by": BY_KEEPER})
        else:
            proposal.title = f"{_PROMOTIONS[first.result]}: {subject}"
    return proposal

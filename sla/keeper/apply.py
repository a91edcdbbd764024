"""Turns a run's decisions into one change, which applies those that are allowed and files proposals for the rest."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from sla.core.errors import SlaError
from sla.keeper import promotion, rule_based
from sla.keeper.decisions import RETIRING, KeeperDecision, fact_version, protection_reason
from sla.keeper.fact_sets import FactSet, wording_digest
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
_KEY_PREFIX = "keeper:"
_PROMOTIONS = {"team": "Share with the team", "everywhere": "Apply in every project"}
# A run may retire this many facts of a scope, however small the scope is.
ALWAYS_ALLOWED_RETIREMENTS = 5

# A decision with the change that carries it out.
Built = tuple[KeeperDecision, Change]


def outdated_proposals(profile: Profile, fact_sets: list[FactSet]) -> dict[str, list[str]]:
    """The keeper's open proposals whose facts, evidence or files have changed, each with the ids of its facts."""
    current = {fact.id: fact_version(fact_set, fact) for fact_set in fact_sets for fact in fact_set.facts}
    found = {}
    for proposal in storage.everything(profile):
        if not proposal.key.startswith(_KEY_PREFIX) or not proposal.is_open:
            continue
        filed = _fact_versions_in(proposal)
        fact_ids = filed.keys() & current.keys()
        if not fact_ids:
            continue
        facts_changed = proposal.kind == KIND and any(current[id] != filed[id] for id in fact_ids)
        if facts_changed or _files_changed(profile, proposal):
            found[proposal.id] = sorted(fact_ids)
    return found


def _files_changed(profile: Profile, proposal: Proposal) -> bool:
    try:
        return any(files.read(edit.path) != edit.before for edit in stored_edits(profile, proposal))
    except SlaError:
        return True


def _fact_versions_in(proposal: Proposal) -> dict[str, str]:
    """The `fact_version` that each of the proposal's facts had when it was filed, by the fact's id."""
    versions = {}
    for evidence in proposal.evidence:
        # The id of each piece of evidence is a decision's mark: ACTION-FACT-DIGEST.
        version = evidence.id.partition("-")[2]
        versions[version.rpartition("-")[0]] = version
    return versions


def superseded_proposals(profile: Profile, judgments: list[KeeperDecision]) -> list[str]:
    """The ids of the proposals that were filed without a model, about facts that the model has now judged."""
    judged: set[str] = set()
    for decision in judgments:
        if decision.kind in ("stale", "duplicate", "contradiction"):
            judged.update(fact.id for fact in decision.facts + decision.others)
    found = []
    for proposal in storage.everything(profile):
        is_waiting_for_model = proposal.reason == rule_based.UNJUDGED and proposal.status == "proposed"
        if is_waiting_for_model and not judged.isdisjoint(_fact_versions_in(proposal)):
            found.append(proposal.id)
    return found


def plan_change(
    profile: Profile, decisions: list[KeeperDecision], applied_before: set[str], closing: set[str]
) -> tuple[Change, list[str]]:
    """Returns the change and the marks of the decisions that it applies. Each decision's action is updated.

    A decision whose mark is in `applied_before` has been undone by the user, and is only proposed. `closing` has the
    ids of the proposals to close.
    """
    change = Change("", {"by": BY_KEEPER})
    applied = []
    stored = storage.everything(profile)
    earlier = [each for each in stored if each.key.startswith(_KEY_PREFIX)]
    outdated = [each for each in earlier if each.id in closing and each.is_open]
    statuses.close_all(profile, change, outdated, "a fact, its evidence or the judgment on it has changed since")
    filer = Filer(profile, change, known=stored)
    built = list(_build_all(decisions, earlier))
    allowed = []
    for fact_set in _fact_sets_of([decision for decision, _ in built]):
        own = [(decision, part) for decision, part in built if decision.fact_set is fact_set]
        reason_to_stop = _reason_to_stop(fact_set, [decision for decision, _ in own])
        if reason_to_stop:
            clean_ups = [(decision, part) for decision, part in own if decision.kind != "promotion"]
            _submit(filer, clean_ups, Request(fact_set.location, doubt=reason_to_stop))
            own = [(decision, part) for decision, part in own if decision.kind == "promotion"]
        for decision, part in own:
            if _submit(filer, [(decision, part)], _request_for(decision, applied_before)):
                applied += decision.fingerprints
                allowed.append(part)
    _combine(change, allowed)
    return change, applied


def _fact_sets_of(decisions: list[KeeperDecision]) -> list[FactSet]:
    by_identity = {id(decision.fact_set): decision.fact_set for decision in decisions}
    return list(by_identity.values())


def _request_for(decision: KeeperDecision, applied_before: set[str]) -> Request:
    effects = {}
    if decision.kind == "promotion" and decision.result == "everywhere":
        effects[Effect.PROMOTES_TO_EVERYWHERE] = "it would apply to every project"
    elif decision.kind == "promotion":
        effects[Effect.PROMOTES_TO_TEAM] = "git would track it"
    protected = protection_reason(decision.changed_facts)
    if protected:
        effects[Effect.CLEANS_UP_PROTECTED_FACT] = protected
    doubt = decision.doubt
    if not doubt and (applied_before.intersection(decision.fingerprints) or _was_restored(decision)):
        doubt = "you undid this once before"
    return Request(decision.fact_set.location, effects, doubt=doubt)


def _build_all(decisions: list[KeeperDecision], filed: list[Proposal]) -> Iterator[Built]:
    """Builds the change of each decision that can still be carried out. No two of the changes touch the same file."""
    proposal_by_fingerprint = {}
    for proposal in filed:
        if proposal.status in ("proposed", "deferred", "rejected"):
            for evidence in proposal.evidence:
                proposal_by_fingerprint[evidence.id] = proposal
    decisions = [decision for decision in decisions if decision.build]
    current = {id(fact_set): _current_snapshots(fact_set) for fact_set in _fact_sets_of(decisions)}

    written: set[str] = set()
    for decision in decisions:
        matches = [proposal_by_fingerprint[each] for each in decision.fingerprints if each in proposal_by_fingerprint]
        earlier = matches[0] if matches else None
        if earlier:
            decision.action = "keep" if earlier.status == "rejected" else "propose"
            decision.proposal = earlier.id
            continue
        try:
            part = _build(decision, current[id(decision.fact_set)])
            # Several promotions may append to one instruction file, and `_combine` joins them.
            paths = {write.path for fact_id, write in part.writes if fact_id or decision.kind != "promotion"}
            if paths & written:
                raise SlaError("another finding changes the same file")
        except (SlaError, OSError, ValueError) as error:
            decision.action = "report"
            decision.reason += f" It was left, because {error}."
            continue
        written |= paths
        yield decision, part


def _build(decision: KeeperDecision, current: dict[str, tuple[object, ...]]) -> Change:
    for fact in decision.facts + decision.others:
        if fact.path in current and current[fact.path] != _snapshot(fact):
            raise SlaError("it was changed or taught again during the run")
    change = Change("", {"by": BY_KEEPER})
    if decision.build:
        decision.build(change)
    return change


def _snapshot(fact: Fact) -> tuple[object, ...]:
    """A value that differs once the fact has been edited, pinned, guarded or taught again."""
    return wording_digest(fact), fact.title, fact.description, fact.count, fact.pinned, fact.guarded


def _current_snapshots(fact_set: FactSet) -> dict[str, tuple[object, ...]]:
    """Reads the facts again, and returns their snapshots by path. That of a fact that is gone is empty."""
    fact_set.store.refresh()
    return {fact.path: () for fact in fact_set.facts} | {fact.path: _snapshot(fact) for fact in fact_set.store.facts()}


def _was_restored(decision: KeeperDecision) -> bool:
    """Whether the decision would retire a fact that the user has restored from the archive before."""
    if decision.action not in RETIRING:
        return False
    return any(decision.fact_set.store.events_of(fact.id, "restored") for fact in decision.facts)


def _reason_to_stop(fact_set: FactSet, decisions: list[KeeperDecision]) -> str:
    """Says why nothing should be applied without asking, if the decisions would retire too much of a scope."""
    retired: Counter[str] = Counter()
    for decision in decisions:
        if decision.action in RETIRING:
            retired.update(fact.scope.name for fact in decision.facts)
    sizes = Counter(fact.scope.name for fact in fact_set.facts)
    max_share = float(fact_set.store.workspace.settings.get("keeper.max_share"))
    for name, count in retired.items():
        if count > ALWAYS_ALLOWED_RETIREMENTS and count > max_share * sizes[name]:
            limit = f"more than {ALWAYS_ALLOWED_RETIREMENTS} and more than {max_share:.0%}"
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
    evidence = [
        Evidence(fingerprint, note=decision.reason) for decision, _ in built for fingerprint in decision.fingerprints
    ]
    proposal = Proposal(
        kind=KIND,
        key=_KEY_PREFIX + ids.digest(" ".join(sorted(each.id for each in evidence)), 16),
        evidence=evidence,
        benefit="Agents stop getting what is stale or said twice.",
        verify="`sla list` shows the result, and `sla undo` takes it back.",
        anywhere=not first.fact_set.checker,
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

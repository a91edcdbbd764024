"""The operation that releases a held save."""

import dataclasses

from sla.core.redact import MASK
from sla.learn import remember, saving
from sla.llm.operations import Operation
from sla.proposals import statuses
from sla.review import saved
from sla.review.case import Case, Result
from sla.review.evidence import DroppedError
from sla.review.held import Held
from sla.store import duplicates
from sla.store.changes import Change
from sla.store.facts import Fact, shorten
from sla.store.saves import Save


def release(case: Case, operation: Operation) -> Result:
    held = next((each for each in case.held if each.proposal.id == operation.get("id")), None)
    if not held:
        raise DroppedError("it names no save that was held in these turns")
    proposal = held.current(case.store.location)
    if not proposal:
        raise DroppedError("the save has been edited or decided on since")
    citation = case.quoted(operation)
    if not citation.is_vouched:
        raise DroppedError("its quote is too short, pasted, or from a scripted turn")
    save = dataclasses.replace(held.save, quote=citation.quote)
    if held.target and held.target.scope.archived:
        raise DroppedError("its fact has been retired since")
    if operation.get("scope") == "repo" and save.scope == "everywhere":
        save = _for_this_project(save, held.target)
    known = [held.target.text] if held.target else []
    case.screen([save.text, save.why, save.how, save.title], *known)
    if held.target:
        case.check_not_outdated(held.target, citation)
    if reason := case.conflict(save, citation):
        raise DroppedError(reason)
    change, outcome = saving.submit_save(case.store, save, case.origin_of(citation), proposal.id)
    if outcome.action == "held":
        raise DroppedError("it needs the user's own decision")
    change.summary = f"release, {change.summary or proposal.id}"
    statuses.record(change, proposal, "accepted", "The review found it in your words.")
    statuses.record(change, proposal, "applied", f"written to {'the persona' if save.style else outcome.scope}")
    case.commit(change, citation)
    fact = next(iter(case.store.matching(outcome.id)), None)
    case.saved.append(saved.Saved(held.exchange, save.text, citation.quote, fact, can_be_retracted=False))
    return Result("release", "released", outcome.id, save.text, masked=MASK in save.wording)


def _for_this_project(save: Save, target: Fact | None) -> Save:
    """A rule for one project leaves a fact of every project alone, and so does not move a fact there either."""
    is_correction = target and target.scope.name != "everywhere" and not duplicates.is_same(save.text, target.text)
    return dataclasses.replace(save, scope="repo", reinforces="", replaces=save.replaces if is_correction else "")


def close_superseded(case: Case, results: list[Result]) -> None:
    """The reviewer may save the lesson itself instead of releasing it. Then the user has nothing to decide."""
    for held in case.held:
        proposal = held.current(case.store.location)
        if proposal and _is_superseded(case, held, results):
            change = Change(f"close {proposal.id}: {shorten(proposal.text, 100)}", {"by": saved.BY_REVIEW})
            statuses.record(change, proposal, "closed", "This lesson has been saved in another way.")
            remember.commit(case.txn, case.store, change)


def _is_superseded(case: Case, held: Held, results: list[Result]) -> bool:
    if held.target and held.save.replaces:
        successors = {fact.replaced_by for fact in case.store.matching(held.target.id, archived=True)}
        made = {result.id for result in results if result.action == "replaced"}
        return not successors.isdisjoint(made | {fact.id for fact in case.store.stating(held.save.text)})
    if held.target:
        return any(result.action == "reinforced" and result.id == held.target.id for result in results)
    return any(result.action == "created" and duplicates.is_same(result.text, held.save.text) for result in results)

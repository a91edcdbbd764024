"""The operations that count toward a skill, or mend one."""

from sla.core import config
from sla.core.redact import MASK
from sla.core.screen import clean
from sla.core.wording import plural
from sla.learn import skill_patches
from sla.llm import prompt_text
from sla.llm.operations import Operation
from sla.proposals import ledger
from sla.proposals.ledger import Observation, Occurrence
from sla.review.case import Case, Citation, Result
from sla.review.evidence import DroppedError
from sla.runtime import ids
from sla.store.changes import Change
from sla.store.facts import one_line, shorten
from sla.store.saves import MAX_WORKFLOW_CHARACTERS

MAX_STEPS = 40


def workflow(case: Case, operation: Operation) -> Result:
    name, description, steps = _text(operation, "name"), _text(operation, "description"), operation.get("steps")
    if not (isinstance(steps, list) and all(isinstance(step, str) for step in steps)):
        raise DroppedError("its steps are not a list of texts")
    if len(steps) > MAX_STEPS or sum(map(len, steps)) > MAX_WORKFLOW_CHARACTERS:
        raise DroppedError("it is too long")
    if not (steps := [step for step in (clean(step).strip() for step in steps) if step]):
        raise DroppedError("it has no step")
    kind, name, description = _kind(operation), ledger.name_of(name), shorten(description, 1_000)
    citation = case.quoted_or_retried(operation, "\n".join(steps))
    # A fix starts with its error, and no skill comes of it without the user's yes.
    ran = [tool.call + tool.text * (kind == "fix" and tool.failed) for tool in case.excerpt.tools]
    case.screen([*steps, description], *ran)
    occurrence = _occurrence(case, citation, description, steps)
    seen = ledger.match(case.store.location, name, occurrence, _text(operation, "id"))
    return _note(case, seen or Observation(ids.new_id(), name, description, kind), occurrence, citation, "workflow")


def counterexample(case: Case, operation: Operation) -> Result:
    named, citation = (_text(operation, "id"), _text(operation, "name")), case.quoted(operation)
    seen = next((each for each in ledger.observations(case.project) if {each.id, each.name} & {*named}), None)
    if not seen:
        raise DroppedError("it names no workflow of this project")
    return _note(case, seen, _occurrence(case, citation, "", []), citation, "counterexample")


def patch(case: Case, operation: Operation) -> Result:
    name, file, old, new, why = (_text(operation, key) for key in ("skill", "file", "old", "new", "why"))
    if not isinstance(operation.get("new"), str):
        raise DroppedError("it does not say what the passage becomes")
    old, new = prompt_text.restored(old), prompt_text.restored(new)
    citation = case.quoted_or_retried(operation, f"{old}\n{new}")
    planned = skill_patches.plan(case.store.location, name, file, old, new)
    case.screen([new], planned.before, *citation.commands)
    doubt = ""
    if case.changes.is_skill_edited(name):
        doubt = "the skill was edited while the review ran"
    elif citation.is_pasted:
        doubt = "its quote is from pasted text"
    source = case.source(citation)
    action, id = skill_patches.submit_patch(
        case.txn, case.store, planned, why, source, is_vouched=citation.is_vouched, doubt=doubt
    )
    text = f"{planned.label}: {one_line(new) or 'a passage is taken out'}"
    return Result("patch", action, id, text, masked=MASK in new)


def _text(operation: Operation, key: str) -> str:
    value = operation.get(key)
    if isinstance(value, str) and len(value) > MAX_WORKFLOW_CHARACTERS:
        raise DroppedError("it is too long")
    return clean(value) if isinstance(value, str) else ""


def _kind(operation: Operation) -> str:
    kind, confidence = ledger.kind_of(_text(operation, "kind")), operation.get("confidence")
    if kind in ledger.kinds("skills.ignore") or kind not in ledger.kinds("skills.detect"):
        raise DroppedError("skills.detect and skills.ignore leave out its kind of pattern")
    try:
        is_unsure = float(str(confidence)) < float(config.get("skills.confidence"))
    except ValueError:
        is_unsure = str(confidence).lower() == "low"
    if is_unsure:
        raise DroppedError("its confidence is below skills.confidence")
    return kind


def _occurrence(case: Case, citation: Citation, description: str, steps: list[str]) -> Occurrence:
    agent, conversation = case.origin.agent, case.origin.conversation or citation.exchange.turn["id"]
    when = ids.timestamp(citation.time)
    return Occurrence(case.project, agent, conversation, when, citation.quote, description, steps, citation.is_vouched)


def _note(case: Case, seen: Observation, occurrence: Occurrence, citation: Citation, op: str) -> Result:
    change = Change("")
    ledger.add(change, seen, occurrence, against=op == "counterexample")
    if not change.writes:
        raise DroppedError("it has been counted already")
    case.commit(change, citation)
    return Result(op, "observed", seen.id, f"{seen.name}, in {plural(seen.count, 'conversation')} so far")

"""Checks each of the reviewer's operations, applies the valid ones, and logs what became of all."""

from collections.abc import Callable

from sla.core import faults
from sla.core.errors import DiskError, SlaError
from sla.memory.store import Memory
from sla.review import on_facts, on_guards, on_skills
from sla.review.case import Case, Operation, Result
from sla.review.excerpts import Excerpt

MAX_PER_TURN = 10
_HANDLERS: dict[str, Callable[[Case, Operation], Result]] = {
    "remember": on_facts.remember,
    "reinforce": on_facts.reinforce,
    "weaken": on_facts.weaken,
    "replace": on_facts.replace,
    "persona": on_facts.persona,
    "retract": on_facts.retract,
    "workflow": on_skills.workflow,
    "counterexample": on_skills.counterexample,
    "patch": on_skills.patch,
    "guard": on_guards.guard,
}


def apply(memory: Memory, excerpt: Excerpt, operations: list[object]) -> list[Result]:
    """Call this with the lock held."""
    case, limit = Case(memory, excerpt), MAX_PER_TURN * (len(excerpt.exchanges) + 1)
    given = [each if isinstance(each, dict) else {} for each in operations[:limit]]
    # Retractions go first, so that a better wording of the same lesson is not taken for a repeat.
    # Guards go last, as their fact may be in this reply.
    given.sort(key=lambda each: (each.get("op") != "retract", each.get("op") == "guard"))
    results = [_apply(case, each) for each in given]
    if len(operations) > limit:
        results.append(Result("unknown", "dropped", text=f"{len(operations) - limit} operations were beyond the limit"))
    for result in results:
        outcome = f"dropped, because {result.text}" if result.action == "dropped" else f"{result.action} {result.id}"
        faults.record(f"{case.origin.agent} {case.origin.conversation}", f"{result.op}: {outcome}", "review")
    return results


def _apply(case: Case, operation: Operation) -> Result:
    name = operation.get("op")
    if not (isinstance(name, str) and name in _HANDLERS):
        return Result("unknown", "dropped", text="there is no such operation")
    try:
        return _HANDLERS[name](case, operation)
    except DiskError:
        raise
    except SlaError as error:
        return Result(name, "dropped", text=str(error))

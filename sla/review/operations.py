"""Checks each of the reviewer's operations, applies the valid ones, and logs what became of all."""

from collections.abc import Callable
from functools import partial

from sla.core import error_log
from sla.llm.operations import UNKNOWN, Dropped, Operation, handled
from sla.review import fact_operations, guard_operations, release_operation, skill_operations
from sla.review.case import Case, Result

MAX_PER_TURN = 10
_HANDLERS: dict[str, Callable[[Case, Operation], Result]] = {
    "remember": fact_operations.remember,
    "reinforce": fact_operations.reinforce,
    "weaken": fact_operations.weaken,
    "replace": fact_operations.replace,
    "persona": fact_operations.persona,
    "retract": fact_operations.retract,
    "release": release_operation.release,
    "workflow": skill_operations.workflow,
    "counterexample": skill_operations.counterexample,
    "patch": skill_operations.patch,
    "guard": guard_operations.guard,
}


def apply(case: Case, operations: list[object]) -> list[Result]:
    limit = MAX_PER_TURN * (len(case.excerpt.exchanges) + 1)
    given = [each if isinstance(each, dict) else {} for each in operations[:limit]]
    # Retractions go first, so that a better wording of the same lesson is not taken for a repeat.
    # Releases follow, so that the same lesson in the reviewer's words is taken for one.
    # Guards go last, as their fact may be in this reply.
    given.sort(key=lambda each: (each.get("op") != "retract", each.get("op") != "release", each.get("op") == "guard"))
    outcomes = handled(given, {name: partial(handler, case) for name, handler in _HANDLERS.items()})
    results = [Result(each.op, "dropped", text=each.reason) if isinstance(each, Dropped) else each for each in outcomes]
    release_operation.close_superseded(case, results)
    if len(operations) > limit:
        results.append(Result(UNKNOWN, "dropped", text=f"{len(operations) - limit} operations were beyond the limit"))
    for result in results:
        outcome = f"dropped, because {result.text}" if result.action == "dropped" else f"{result.action} {result.id}"
        error_log.record(f"{case.origin.agent} {case.origin.conversation}", f"{result.op}: {outcome}", "review")
    return results

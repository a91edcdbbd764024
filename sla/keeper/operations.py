"""Checks the model's operations. One that goes further than its evidence is put to the user instead."""

from collections.abc import Callable, Iterator
from dataclasses import asdict

from sla.core import error_log
from sla.core.errors import SlaError
from sla.keeper import fact_operations, skill_operations
from sla.keeper.batches import Batch
from sla.keeper.decisions import Decision
from sla.keeper.replies import texts_of
from sla.llm.operations import Dropped, Operation, handled
from sla.runtime.paths import Profile

_CHECKS: dict[str, Callable[[Batch, Operation], Decision]] = {
    "correct": fact_operations.correct,
    "archive": fact_operations.archive,
    "keep": fact_operations.keep,
    "merge": fact_operations.merge,
    "contradiction": fact_operations.contradiction,
    "triggers": fact_operations.triggers,
    "procedure": fact_operations.procedure,
    "persona": skill_operations.tighten,
    "fold": skill_operations.fold,
}


def check(found: list[Batch], operations: list[object], dropped: list[dict[str, str]]) -> Iterator[Decision]:
    def checked(operation: Operation) -> Decision:
        return _CHECKS[operation["op"]](_batch_for(operation, found), operation)

    limit = 3 * sum(len(batch.facts) + 3 for batch in found)
    for outcome in handled(operations[:limit], dict.fromkeys(_CHECKS, checked)):
        if isinstance(outcome, Dropped):
            dropped.append(asdict(outcome))
        else:
            yield outcome


def log(profile: Profile, dropped: list[dict[str, str]]) -> None:
    for each in dropped:
        error_log.record(profile, "keeper", f"{each['op']}: dropped, because {each['reason']}", "review")


def _batch_for(operation: Operation, found: list[Batch]) -> Batch:
    named = {*texts_of(operation, "id"), *texts_of(operation, "ids"), *texts_of(operation, "skills")}
    for batch in found:
        if named & {*batch.facts, *(skill.name for skill in batch.skills)} or (not named and batch.persona):
            return batch
    raise SlaError("it names nothing that the model was shown")

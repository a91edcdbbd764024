"""Checks the model's operations. One that goes further than its evidence is put to the user instead."""

from collections.abc import Callable, Iterator
from dataclasses import asdict

from sla.core import faults
from sla.core.errors import SlaError
from sla.keeper import on_facts, on_skills
from sla.keeper.batches import Batch
from sla.keeper.decisions import Decision
from sla.keeper.replies import texts_of
from sla.model.operations import Dropped, Operation, handled

_CHECKS: dict[str, Callable[[Batch, Operation], Decision]] = {
    "correct": on_facts.correct,
    "archive": on_facts.archive,
    "keep": on_facts.keep,
    "merge": on_facts.merge,
    "contradiction": on_facts.contradiction,
    "triggers": on_facts.triggers,
    "procedure": on_facts.procedure,
    "persona": on_skills.tighten,
    "fold": on_skills.fold,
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


def log(dropped: list[dict[str, str]]) -> None:
    for each in dropped:
        faults.record("keeper", f"{each['op']}: dropped, because {each['reason']}", "review")


def _batch_for(operation: Operation, found: list[Batch]) -> Batch:
    named = {*texts_of(operation, "id"), *texts_of(operation, "ids"), *texts_of(operation, "skills")}
    for batch in found:
        if named & {*batch.facts, *(skill.name for skill in batch.skills)} or (not named and batch.persona):
            return batch
    raise SlaError("it names nothing that the model was shown")

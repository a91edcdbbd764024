"""Goes through the operations of a reply, none of which is trusted. Each feature brings its own handlers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from sla.core.errors import DiskError, SlaError

Operation = dict[str, Any]
Outcome = TypeVar("Outcome")
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Dropped:
    """`op` is a handler's name or `UNKNOWN`, and never the model's own text."""

    op: str
    reason: str


def handled(
    reply: Iterable[object], handlers: Mapping[str, Callable[[Operation], Outcome]]
) -> Iterator[Outcome | Dropped]:
    """One that its handler refuses is dropped, and the rest go on. A disk that fails is no fault of the operation."""
    for operation in reply:
        if not (isinstance(operation, dict) and isinstance(name := operation.get("op"), str) and name in handlers):
            yield Dropped(UNKNOWN, "there is no such operation")
            continue
        try:
            yield handlers[name](operation)
        except DiskError:
            raise
        except SlaError as error:
            yield Dropped(name, str(error))


def listed(operation: Operation, key: str) -> list[object]:
    """Models give a list of one as the bare item."""
    value = operation.get(key)
    return value if isinstance(value, list) else [] if value is None else [value]

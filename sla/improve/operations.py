"""Reads a model's operations, none of which is trusted."""

from collections.abc import Callable, Mapping
from typing import Any

from sla.core.errors import SlaError
from sla.improve.runs import Run
from sla.memory.facts import shorten
from sla.model import framing

Operation = dict[str, Any]


def each(run: Run, reply: list[object], handlers: Mapping[str, Callable[[Operation], None]]) -> None:
    """One that cannot be carried out is dropped with the reason, and the rest go on."""
    for operation in reply:
        try:
            if not isinstance(operation, dict) or str(operation.get("op")) not in handlers:
                raise SlaError("there is no such operation in this step")
            handlers[operation["op"]](operation)
        except SlaError as error:
            run.drop(operation, error)


def text(operation: Operation, key: str) -> str:
    value = operation.get(key)
    return framing.restored(value) if isinstance(value, str) else ""


def sentence(operation: Operation, key: str, limit: int = 500) -> str:
    if not (said := shorten(text(operation, key), limit)):
        raise SlaError(f"it has no {key}")
    return said


def listed(operation: Operation, key: str) -> list[object]:
    value = operation.get(key)
    return value if isinstance(value, list) else [] if value is None else [value]


def texts(operation: Operation, key: str) -> list[str]:
    return list(dict.fromkeys(item.strip() for item in listed(operation, key) if isinstance(item, str)))


def objects(operation: Operation, key: str) -> list[Operation]:
    items = listed(operation, key)
    if not all(isinstance(item, dict) for item in items):
        raise SlaError(f"its {key} are not a list of objects")
    return [item for item in items if isinstance(item, dict)]

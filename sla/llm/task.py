"""`ModelTask`: ask a model, check each operation in its reply, and apply the valid ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from sla.core.errors import DiskError, SlaError
from sla.core.projects import Location
from sla.llm import client
from sla.llm.runner import Reply, Runner

UNKNOWN = "unknown"


class Operation:
    """One entry in a reply. A model wrote it, so a field may be missing or have any type."""

    def __init__(self, entry: object) -> None:
        self.fields: dict[str, object] = entry if isinstance(entry, dict) else {}

    @property
    def name(self) -> str:
        return self.string("op")

    def get(self, key: str) -> object:
        return self.fields.get(key)

    def string(self, key: str) -> str:
        """Returns the field if it is a string, and otherwise an empty string."""
        value = self.get(key)
        return value if isinstance(value, str) else ""

    def items(self, key: str) -> list[object]:
        """Returns the field as a list. Models often write a list of one as the bare item."""
        value = self.get(key)
        if value is None:
            return []
        return value if isinstance(value, list) else [value]

    def strings(self, key: str) -> list[str]:
        """Returns the items of the field that are strings."""
        return [item for item in self.items(key) if isinstance(item, str)]


@dataclass(frozen=True)
class Dropped:
    """An operation that was not applied. `op` is logged, so it is a handler's name or `UNKNOWN`, never model text."""

    op: str
    reason: str


OperationT = TypeVar("OperationT", bound=Operation)
ResultT = TypeVar("ResultT")


class ModelTask(ABC, Generic[OperationT, ResultT]):
    """A prompt, the operations that a reply to it may hold, and what each of them does.

    The store's lock is never held while the model answers. A task whose handlers write therefore extends `apply` to
    take the lock, and checks the reply against the store as it is by then.
    """

    # `sla report` adds up the cost of calls by their purpose.
    purpose: str
    operation_type: type[OperationT]
    # The project that the call is made for.
    location: Location

    @abstractmethod
    def prompt(self) -> str:
        """Returns the text that the model is given."""

    @abstractmethod
    def handlers(self) -> Mapping[str, Callable[[OperationT], ResultT]]:
        """Returns a function for each operation's name. It raises `SlaError` to drop the operation."""

    def select(self, operations: list[OperationT]) -> list[OperationT]:
        """Returns the operations to apply, in order. By default that is all of them."""
        return operations

    def run(
        self, runner: Runner, *, in_background: bool = False, environment: Mapping[str, str] | None = None
    ) -> list[ResultT | Dropped]:
        reply = self.ask(runner, in_background=in_background, environment=environment)
        return self.apply(reply.operations)

    def ask(
        self, runner: Runner, *, in_background: bool = False, environment: Mapping[str, str] | None = None
    ) -> Reply:
        """Calls the model. Raises `ModelError` if the call fails, or if the reply holds no list of operations."""
        return client.ask(
            self.location,
            runner,
            self.prompt(),
            purpose=self.purpose,
            in_background=in_background,
            environment=environment,
        )

    def apply(self, reply: list[object]) -> list[ResultT | Dropped]:
        """Passes each operation to its handler. One that is dropped does not stop the others."""
        handlers = self.handlers()
        results: list[ResultT | Dropped] = []
        for operation in self.select([self.operation_type(entry) for entry in reply]):
            if operation.name not in handlers:
                results.append(Dropped(UNKNOWN, "there is no such operation"))
                continue
            try:
                results.append(handlers[operation.name](operation))
            except DiskError:
                raise  # The operation may be valid, so the caller has to try it again.
            except SlaError as error:
                results.append(Dropped(operation.name, str(error)))
        return results

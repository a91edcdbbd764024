"""What a run has found, and means to do about it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sla.keeper.stores import Store, wording
from sla.memory.changes import Change
from sla.memory.facts import Fact

RETIRING = ("archive", "merge")


@dataclass
class Decision:
    """`facts` are those that it reports on, and `others` the ones that it also touches or rests on.

    `build` writes it into a change, and is None if it is only reported. `ask` says why the user must agree first.
    `subject` stands in for the facts where there are none. `file` files a proposal of its own kind.
    """

    store: Store
    kind: str
    action: str
    reason: str
    facts: list[Fact] = field(default_factory=list)
    build: Callable[[Change], None] | None = None
    others: list[Fact] = field(default_factory=list)
    ask: str = ""
    subject: str = ""
    proposal: str = ""

    @property
    def marks(self) -> list[str]:
        """They name this decision about these words, from one run to the next."""
        subjects = [f"{fact.id}-{wording(fact)}" for fact in self.facts] or [self.subject]
        return [f"{self.action}-{subject}" for subject in subjects]

    def findings(self) -> list[dict[str, str]]:
        shared = {"kind": self.kind, "action": self.action, "reason": self.reason, "project": self.store.name}
        shared |= {"proposal": self.proposal} if self.proposal else {}
        return [{"id": id, **shared} for id in [fact.id for fact in self.facts] or [self.subject.partition(" ")[0]]]


def protection(facts: list[Fact]) -> str:
    """Why one of these may not be changed unasked, if so."""
    for fact in facts:
        if fact.pinned or fact.guarded or fact.scope.boundary:
            return f"{fact.id} is {'pinned' if fact.pinned else 'guarded' if fact.guarded else 'a team fact'}"
    return ""

"""What a run has found, and means to do about it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sla.keeper.fact_sets import FactSet, wording
from sla.runtime import ids
from sla.store.changes import Change
from sla.store.facts import Fact

RETIRING = ("archive", "merge")


@dataclass
class Decision:
    """`facts` are those that it reports on, and `others` the ones that it also touches or rests on.

    `build` writes it into a change, and is None if it is only reported. `ask` is a doubt for the user to settle.
    `subject` stands in for the facts where there are none. `result` is the new wording, or where a fact is promoted to.
    """

    fact_set: FactSet
    kind: str
    action: str
    reason: str
    facts: list[Fact] = field(default_factory=list)
    build: Callable[[Change], object] | None = None
    others: list[Fact] = field(default_factory=list)
    ask: str = ""
    subject: str = ""
    result: str = ""
    proposal: str = ""

    @property
    def changed_facts(self) -> list[Fact]:
        """The facts that carrying it out would rewrite, move or copy."""
        if self.action == "observe":
            return []
        if self.action == "merge":
            return self.facts + self.others
        return self.facts

    @property
    def marks(self) -> list[str]:
        """They name this decision about these words, from one run to the next."""
        verb = f"{self.action}{ids.digest(self.result) * (self.kind == 'promotion')}"
        return [
            f"{verb}-{subject}" for subject in [state(self.fact_set, fact) for fact in self.facts] or [self.subject]
        ]

    def findings(self) -> list[dict[str, str]]:
        shared = {"kind": self.kind, "action": self.action, "reason": self.reason, "project": self.fact_set.name}
        shared |= {key: value for key, value in (("result", self.result), ("proposal", self.proposal)) if value}
        about = [{"id": fact.id, "text": fact.rule} for fact in self.facts] or [{"id": self.subject.partition(" ")[0]}]
        return [each | shared for each in about]


def state(fact_set: FactSet, fact: Fact) -> str:
    """Changes with the fact's words, and with the evidence against it."""
    clues = (
        fact_set.examinations[fact.id].stale
        if fact.id in fact_set.examinations and fact.path == fact_set.by_id[fact.id].path
        else []
    )
    return f"{fact.id}-{ids.digest(wording(fact) + ascii(clues))}"


def protection(facts: list[Fact]) -> str:
    """Why one of these may not be changed unasked, if so."""
    for fact in facts:
        if fact.is_protected:
            return f"{fact.id} is {'pinned' if fact.pinned else 'guarded' if fact.guarded else 'a team fact'}"
    return ""

"""A decision of the keeper, which is the weekly clean-up: one problem that it has found, and what it intends to do."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sla.keeper.fact_sets import FactSet, wording_digest
from sla.runtime import ids
from sla.store.changes import Change
from sla.store.facts import Fact

# The actions that take facts out of use.
RETIRING = ("archive", "merge")


@dataclass
class KeeperDecision:
    fact_set: FactSet
    kind: str  # The kind of problem, such as "stale" or "duplicate".
    action: str  # What is done about it, such as "correct" or "archive".
    reason: str
    facts: list[Fact] = field(default_factory=list)  # The facts that it is about.
    # Adds the writes to a change. It is None if the problem is only reported.
    build: Callable[[Change], object] | None = None
    others: list[Fact] = field(default_factory=list)  # Facts that it also changes or depends on.
    doubt: str = ""  # Why the user has to approve it, if so.
    subject: str = ""  # For a skill or persona: its name, a space, and a value that changes with its state.
    result: str = ""  # The new wording, or the place to which a fact is promoted.
    proposal: str = ""  # The id of the proposal that it became.

    @property
    def changed_facts(self) -> list[Fact]:
        """The facts that carrying it out would rewrite, move or copy."""
        if self.action == "observe":
            return []
        if self.action == "merge":
            return self.facts + self.others
        return self.facts

    @property
    def fingerprints(self) -> list[str]:
        """Strings by which a later run recognises the same decision about the same facts and evidence."""
        action = self.action
        if self.kind == "promotion":
            action += ids.digest(self.result)
        if not self.facts:
            return [f"{action}-{self.subject}"]
        return [f"{action}-{fact_version(self.fact_set, fact)}" for fact in self.facts]

    def report_entries(self) -> list[dict[str, str]]:
        """The decision's entries in the report: one for each fact, or one for its subject."""
        shared = {"kind": self.kind, "action": self.action, "reason": self.reason, "project": self.fact_set.name}
        if self.result:
            shared["result"] = self.result
        if self.proposal:
            shared["proposal"] = self.proposal
        if not self.facts:
            return [{"id": self.subject.partition(" ")[0], **shared}]
        return [{"id": fact.id, "text": fact.rule, **shared} for fact in self.facts]


def fact_version(fact_set: FactSet, fact: Fact) -> str:
    """The fact's id, followed by a digest of its wording and of the evidence against it."""
    clues = []
    # A promotion also covers facts of other projects, which this set has not examined.
    if fact.id in fact_set.examinations and fact.path == fact_set.by_id[fact.id].path:
        clues = fact_set.examinations[fact.id].stale
    return f"{fact.id}-{ids.digest(wording_digest(fact) + ascii(clues))}"


def protection_reason(facts: list[Fact]) -> str:
    """Says which of these facts is pinned, guarded or the team's, and so needs approval. It is "" if none is."""
    for fact in facts:
        if not fact.is_protected:
            continue
        if fact.pinned:
            return f"{fact.id} is pinned"
        if fact.guarded:
            return f"{fact.id} is guarded"
        return f"{fact.id} is a team fact"
    return ""

"""What the evidence alone decides."""

import time
from collections.abc import Iterator
from functools import partial

from sla import agents
from sla.core import config
from sla.keeper import edits
from sla.keeper.decisions import Decision, protection
from sla.keeper.stores import Store
from sla.memory import restating, skills
from sla.memory.facts import Fact
from sla.skills import catalog, usage


def stale(store: Store) -> Iterator[Decision]:
    for fact in store.facts:
        if not (clues := store.examinations[fact.id].stale):
            continue
        reason, sure = evidence_of(store, fact), [clue for clue in clues if clue.is_certain]
        decision = Decision(store, "stale", "report", reason, [fact], ask=protection([fact]))
        if any(not clue.now for clue in sure):
            decision.action, decision.build = "archive", partial(edits.archive, fact=fact, reason=reason)
        elif sure:
            pairs = {clue.subject: clue.now for clue in sure}
            decision.result = ", ".join(pairs.values())
            decision.action, decision.build = (
                "correct",
                partial(edits.substitute, fact=fact, pairs=pairs, reason=reason),
            )
        yield decision


def evidence_of(store: Store, fact: Fact) -> str:
    return " ".join(dict.fromkeys(clue.reason.rstrip(".") + "." for clue in store.examinations[fact.id].stale))


def restatements(facts: list[Fact]) -> Iterator[list[Fact]]:
    """The groups that say one thing in nearly the same words."""
    groups: dict[str, list[list[Fact]]] = {}
    for fact in facts:
        alike = groups.setdefault(restating.key(fact.text), [])
        if group := next((group for group in alike[-20:] if restating.is_same(group[0].text, fact.text)), None):
            group.append(fact)
        else:
            alike.append([fact])
    return (group for alike in groups.values() for group in alike if len(group) > 1)


def duplicates(store: Store) -> Iterator[Decision]:
    """The same words about other paths are another rule."""
    kinds: dict[tuple[str, ...], list[Fact]] = {}
    for fact in store.facts:
        kinds.setdefault((fact.scope.key, *sorted(fact.paths)), []).append(fact)
    for group in (group for facts in kinds.values() for group in restatements(facts)):
        yield merger(store, group, "", "It says the same as {kept}, in nearly the same words.")


def merger(store: Store, group: list[Fact], text: str, reason: str) -> Decision:
    kept, *others = sorted(group, key=lambda fact: (not fact.guarded, -fact.score, fact.id))
    reason = reason.replace("{kept}", kept.id)
    build = partial(edits.merge, memory=store.memory, kept=kept, others=others, text=text or kept.text, reason=reason)
    return Decision(
        store, "duplicate", "merge", reason, others, build, [kept], protection(group), result=text or kept.rule
    )


def unused_skills(store: Store) -> Iterator[Decision]:
    days = config.number("keeper.unused_days")
    # An agent that is handed every skill's body never shows which it used.
    if not days or not any(agents.adapter(agent).runs_commands for agent in store.picked):
        return
    for skill in skills.at(store.scopes):
        last = max(usage.uses(skill)[1], usage.since(skill))
        if last < time.time() - days * 86_400:
            reason = f"No agent has been seen to use the skill {skill.name} in {days} days."
            build, subject = partial(catalog.archive, skill=skill, reason=reason), f"{skill.name} {int(last)}"
            yield Decision(
                store, "unused", "archive", reason, [], build, ask="only you know if it is needed", subject=subject
            )

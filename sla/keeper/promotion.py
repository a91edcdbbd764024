"""Rules that have outgrown their scope."""

import os
from collections.abc import Iterator
from functools import partial

from sla.core import config
from sla.keeper import edits, rule_based, stores
from sla.keeper.decisions import Decision, protection
from sla.keeper.stores import FactSet
from sla.learn.team import sharing
from sla.proposals import targets
from sla.store import already_loaded, team_format
from sla.store.changes import Change
from sla.store.facts import Fact
from sla.store.memory import Memory
from sla.store.scopes import Scope

PROJECTS = 3
SHARED_FILE = "AGENTS.md"


def to_everywhere(store: FactSet, looked_at: list[FactSet]) -> Iterator[Decision]:
    """`store` is that of the `everywhere` scope. Every project counts, whichever the run covers."""
    own = {each.id: each.memory for each in looked_at}
    memories = [own.get(location.register().id) or Memory(location) for location in stores.enrolled()]
    if len(memories) < PROJECTS:
        return
    facts = [fact for memory in memories for fact in memory.facts() if fact.scope.name == "repo" and not fact.paths]
    for group in rule_based.restatements(facts):
        projects = {fact.scope.owner for fact in group}
        if len(projects) >= PROJECTS and projects & own.keys() and not _is_everywhere(store, group[0]):
            kept, *others = sorted(group, key=lambda fact: (-fact.score, fact.id))
            reason = f"It has been taught in {len(projects)} projects."
            build = partial(_widen, memory=store.memory, kept=kept, others=others, scope=store.scopes[0], reason=reason)
            # Its mark must not change with the ranks, or a rejection would be forgotten.
            shown = sorted(group, key=lambda fact: (fact.scope.owner not in own, fact.id))
            yield Decision(
                store,
                "promotion",
                "promote",
                reason,
                shown,
                build,
                ask="it would apply to every project",
                result="everywhere",
            )


def _is_everywhere(store: FactSet, fact: Fact) -> bool:
    twins = [each for each in store.memory.stating(fact.text) if each.scope.name == "everywhere"]
    return any(rule_based.context_of(each) == rule_based.context_of(fact) for each in twins)


def _widen(change: Change, memory: Memory, kept: Fact, others: list[Fact], scope: Scope, reason: str) -> None:
    merged = Change("", change.source)
    edits.merge(merged, memory, kept, [fact for fact in others if not protection([fact])], kept.text, reason)
    change.writes += [(id, write) for id, write in merged.writes if write.path != kept.path]
    change.events += merged.events
    source = next((write.after for _, write in merged.writes if write.path == kept.path), None)
    change.move(kept, scope, source.decode() if source else None, id=kept.id)


def to_the_team(store: FactSet) -> Iterator[Decision]:
    """Into the project's shared instruction file if it has one. The fact stays, for agents that do not load that."""
    location, threshold = store.location, config.number("keeper.promote_at")
    ripe = [f for f in store.facts if f.scope.name == "repo" and f.type != "user" and 0 < threshold <= f.count]
    if not ripe:
        return
    shared = os.path.join(location.root, SHARED_FILE)
    is_there = already_loaded.Passages([(shared, already_loaded.MAX_BYTES)]).hold
    for fact in (fact for fact in ripe if not (is_there(fact.text, fact.title) or store.examinations[fact.id].stale)):
        ask = protection([fact]) or "git would track it" * (not config.get("allow.promotion"))
        reason = f"It has been taught in {fact.count} conversations, so it belongs in "
        if os.path.isfile(shared):
            build = partial(_append, store=store, fact=fact)
            yield Decision(
                store, "promotion", "promote", f"{reason}{SHARED_FILE}.", [fact], build, ask=ask, result=SHARED_FILE
            )
        elif store.memory.team and not sharing.in_team(store.memory, fact):
            build = partial(_share, store=store, fact=fact)
            yield Decision(
                store, "promotion", "promote", f"{reason}the team scope.", [fact], build, ask=ask, result="team"
            )


def as_rule(fact: Fact) -> dict[str, object]:
    text = fact.text if fact.text.endswith((".", "!", "?", "。")) else f"{fact.text}."
    heading = rule_based.heading_of(fact)
    if heading:
        text = f"{heading}: {text}"
    return {"text": text, "why": fact.why, "how": fact.how, "paths": fact.paths}


def _share(change: Change, store: FactSet, fact: Fact) -> None:
    sharing.add_fact(change, store.memory, fact)


def _append(change: Change, store: FactSet, fact: Fact) -> None:
    rule = team_format.texts(vars(fact) | as_rule(fact), team_format.quotes_of(store.memory, fact), store.location.root)
    change.writes.append(("", targets.edit_for(store.location, SHARED_FILE, rule).write))

"""Finds facts to promote: to `everywhere` if several projects have them, or to the team if they are taught often."""

import os
from collections.abc import Iterator
from functools import partial

from sla.keeper import edits, fact_sets, rule_based
from sla.keeper.decisions import KeeperDecision, protection_reason
from sla.keeper.fact_sets import FactSet
from sla.learn.team import sharing
from sla.proposals import targets
from sla.store import already_loaded, team_format
from sla.store.changes import Change
from sla.store.facts import Fact
from sla.store.scopes import Scope
from sla.store.store import Store

MIN_PROJECTS = 3
SHARED_FILE = "AGENTS.md"


def to_everywhere(everywhere: FactSet, in_this_run: list[FactSet]) -> Iterator[KeeperDecision]:
    """Counts a fact's copies in all projects, but promotes it only if one of them is checked in this run."""
    checked = {fact_set.id: fact_set.store for fact_set in in_this_run}
    locations = fact_sets.enrolled(everywhere.store.workspace)
    stores = [checked.get(location.register().id) or Store(location) for location in locations]
    if len(stores) < MIN_PROJECTS:
        return
    facts = [fact for store in stores for fact in store.facts() if fact.scope.name == "repo" and not fact.paths]
    for group in rule_based.duplicate_groups(facts):
        projects = {fact.scope.owner for fact in group}
        if len(projects) < MIN_PROJECTS or projects.isdisjoint(checked) or _is_everywhere(everywhere, group[0]):
            continue
        kept, *others = sorted(group, key=lambda fact: (-fact.score, fact.id))
        reason = f"It has been taught in {len(projects)} projects."
        scope = everywhere.scopes[0]
        build = partial(
            _move_to_everywhere, store=everywhere.store, kept=kept, others=others, scope=scope, reason=reason
        )
        # The order must not depend on the ranks, or a later run would not recognise a rejected proposal.
        shown = sorted(group, key=lambda fact: (fact.scope.owner not in checked, fact.id))
        yield KeeperDecision(everywhere, "promotion", "promote", reason, shown, build, result="everywhere")


def _is_everywhere(everywhere: FactSet, fact: Fact) -> bool:
    twins = [each for each in everywhere.store.stating(fact.text) if each.scope.name == "everywhere"]
    return any(rule_based.context_of(each) == rule_based.context_of(fact) for each in twins)


def _move_to_everywhere(
    change: Change, store: Store, kept: Fact, others: list[Fact], scope: Scope, reason: str
) -> None:
    """Merges the copies that are not protected into `kept`, and moves it to the scope."""
    merged = Change("", change.source)
    edits.merge(merged, store, kept, [fact for fact in others if not protection_reason([fact])], kept.text, reason)
    change.writes += [(id, write) for id, write in merged.writes if write.path != kept.path]
    change.events += merged.events
    source = next((write.after for _, write in merged.writes if write.path == kept.path), None)
    change.move(kept, scope, source.decode() if source else None, id=kept.id)


def to_the_team(fact_set: FactSet) -> Iterator[KeeperDecision]:
    """Promotes often-taught facts into the project's shared instruction file, or without one into the team scope.

    The private fact stays, for agents that do not load that file.
    """
    store = fact_set.store
    threshold = store.workspace.settings.number("keeper.promote_at")
    if threshold <= 0:
        return
    due = [
        fact for fact in fact_set.facts if fact.scope.name == "repo" and fact.type != "user" and fact.count >= threshold
    ]
    if not due:
        return
    quotes = team_format.quotes_by_fact(store, due)
    shared_file = os.path.join(fact_set.location.root, SHARED_FILE)
    in_shared_file = already_loaded.Passages([(shared_file, already_loaded.MAX_BYTES)])
    for fact in due:
        if in_shared_file.hold(fact.text, fact.title) or fact_set.examinations[fact.id].stale:
            continue
        reason = f"It has been taught in {fact.count} conversations, so it belongs in"
        if os.path.isfile(shared_file):
            append = partial(_append_to_shared_file, fact_set=fact_set, fact=fact, quotes=quotes[fact.id])
            yield KeeperDecision(
                fact_set, "promotion", "promote", f"{reason} {SHARED_FILE}.", [fact], append, result=SHARED_FILE
            )
        elif store.team and not sharing.in_team(store, fact):
            share = partial(sharing.add_fact, store=store, fact=fact, quotes=quotes[fact.id])
            yield KeeperDecision(
                fact_set, "promotion", "promote", f"{reason} the team scope.", [fact], share, result="team"
            )


def as_rule(fact: Fact) -> dict[str, object]:
    """The fact as a rule for an instruction file: a full sentence, after its heading if it has one."""
    text = fact.text if fact.text.endswith((".", "!", "?", "。")) else f"{fact.text}."
    heading = rule_based.heading_of(fact)
    if heading:
        text = f"{heading}: {text}"
    return {"text": text, "why": fact.why, "how": fact.how, "paths": fact.paths}


def _append_to_shared_file(change: Change, fact_set: FactSet, fact: Fact, quotes: list[str]) -> None:
    rule = team_format.texts(vars(fact) | as_rule(fact), quotes, fact_set.location.root)
    change.writes.append(("", targets.edit_for(fact_set.location, SHARED_FILE, rule).write))

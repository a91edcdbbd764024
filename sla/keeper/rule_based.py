"""What the keeper does with no model. It merges facts that are alike in every way, and only proposes the rest."""

import time
from collections.abc import Iterator
from functools import partial

from sla import agents
from sla.keeper import edits
from sla.keeper.decisions import Decision
from sla.keeper.fact_sets import FactSet
from sla.skills import catalog, usage
from sla.store import duplicates, skill_lookup
from sla.store.facts import Fact, one_line

# Why a proposal was filed, where the model may still judge the matter.
UNJUDGED = "only you or a model can tell what the fact means"


def stale(fact_set: FactSet) -> Iterator[Decision]:
    for fact in fact_set.facts:
        clues = fact_set.examinations[fact.id].stale
        if not clues:
            continue
        reason = evidence_of(fact_set, fact)
        decision = Decision(fact_set, "stale", "report", reason, [fact], ask=UNJUDGED)
        new_names = {clue.subject: clue.now for clue in clues if clue.is_proposable and clue.now}
        if new_names:
            decision.action, decision.result = "correct", ", ".join(new_names.values())
            decision.build = partial(edits.substitute, fact=fact, pairs=new_names, reason=reason)
        elif any(clue.is_proposable for clue in clues):
            decision.action, decision.build = "archive", partial(edits.archive, fact=fact, reason=reason)
        yield decision


def evidence_of(fact_set: FactSet, fact: Fact) -> str:
    return " ".join(dict.fromkeys(clue.reason.rstrip(".") + "." for clue in fact_set.examinations[fact.id].stale))


def context_of(fact: Fact) -> tuple[str, ...]:
    """What says where a fact's words hold, and even whether they ask for a thing or forbid it."""
    return heading_of(fact).casefold(), *sorted(fact.paths)


def heading_of(fact: Fact) -> str:
    """Its title, unless that only repeats the start of the text."""
    title = fact.title.casefold().rstrip(".").split()
    if fact.text.casefold().rstrip(".").split()[: len(title)] == title:
        return ""
    return fact.title


def restatements(facts: list[Fact]) -> Iterator[list[Fact]]:
    """The groups that say one thing in nearly the same words, under the same heading and for the same paths."""
    groups: dict[tuple[str, ...], list[list[Fact]]] = {}
    for fact in facts:
        alike = groups.setdefault((duplicates.key(fact.text), *context_of(fact)), [])
        if group := next((group for group in alike[-20:] if duplicates.is_same(group[0].text, fact.text)), None):
            group.append(fact)
        else:
            alike.append([fact])
    return (group for alike in groups.values() for group in alike if len(group) > 1)


def duplicate_merges(fact_set: FactSet) -> Iterator[Decision]:
    for scope in fact_set.scopes:
        for group in restatements([fact for fact in fact_set.facts if fact.scope.key == scope.key]):
            decision = merger(fact_set, group, "", "It says the same as {kept}, in nearly the same words.")
            if _differ_in_details(group):
                decision.ask = UNJUDGED
            yield decision


def _differ_in_details(facts: list[Fact]) -> bool:
    """If so, they may be one rule with two reasons, or two rules for different cases."""
    whys = {one_line(fact.why) for fact in facts if fact.why}
    hows = {one_line(fact.how) for fact in facts}
    summaries = {summary_of(fact) for fact in facts}
    # Titles that were cut short may differ in the part that is not seen.
    is_cut = any(fact.title.endswith("…") for fact in facts)
    return is_cut or len(whys) > 1 or len(hows) > 1 or len(summaries) > 1


def summary_of(fact: Fact) -> str:
    """Its description, unless that only repeats the text."""
    if fact.description.rstrip("…") in one_line(fact.text):
        return ""
    return fact.description


def merger(fact_set: FactSet, group: list[Fact], text: str, reason: str) -> Decision:
    kept, *others = sorted(group, key=lambda fact: (not fact.guarded, -fact.score, fact.id))
    reason = reason.replace("{kept}", kept.id)
    build = partial(edits.merge, store=fact_set.store, kept=kept, others=others, text=text or kept.text, reason=reason)
    return Decision(fact_set, "duplicate", "merge", reason, others, build, [kept], result=text or kept.rule)


def unused_skills(fact_set: FactSet) -> Iterator[Decision]:
    days = fact_set.store.workspace.settings.number("keeper.unused_days")
    # An agent that is handed every skill's body never shows which it used.
    if not days or not any(agents.adapter(agent).runs_commands for agent in fact_set.picked):
        return
    for skill in skill_lookup.at(fact_set.store.profile, fact_set.scopes):
        last = max(usage.uses(fact_set.store.profile, skill)[1], usage.since(fact_set.store.profile, skill))
        if last < time.time() - days * 86_400:
            reason = f"No agent has been seen to use the skill {skill.name} in {days} days."
            build, subject = partial(catalog.archive, skill=skill, reason=reason), f"{skill.name} {int(last)}"
            yield Decision(
                fact_set, "unused", "archive", reason, [], build, ask="only you know if it is needed", subject=subject
            )

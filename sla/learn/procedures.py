"""A fact that has grown into steps counts toward a skill, once for each conversation that taught it."""

from sla.core.transaction import Transaction
from sla.learn import remember
from sla.proposals import ledger
from sla.proposals.ledger import Observation, Occurrence
from sla.runtime import ids
from sla.store import fact_file, journal
from sla.store.changes import Change
from sla.store.facts import Fact
from sla.store.store import Store

MIN_STEPS = 3


def steps_of(fact: Fact) -> list[str]:
    steps = ledger.steps_in(fact.text) or ledger.steps_in(fact.how)
    return steps if len(steps) >= MIN_STEPS else []


def follow_facts(txn: Transaction, store: Store) -> None:
    """Taught once, a list is left alone: an import brings many."""
    for fact in store.repeated_facts():
        if steps := steps_of(fact):
            change = Change("")
            observe(change, store, fact, steps)
            remember.commit(txn, store, change)


def observe(change: Change, store: Store, fact: Fact, steps: list[str], name: str = "") -> Observation:
    project = store.location.register().id
    events = store.events_of(fact.id, "taught", "reinforced")
    # The time and the change of each conversation that taught the fact.
    lessons: dict[str, tuple[float | None, str]] = {event.conversation: (event.time, event.change) for event in events}
    if all(event.kind != "taught" for event in events):
        lessons[fact.id] = (None, "")  # It was written by hand.
    lead = fact.title or fact.text.partition("\n")[0].partition(":")[0]
    name = ledger.slug(name or fact_file.slug(lead)) or f"procedure-{ids.digest(fact.id)}"
    known = next((each for each in ledger.observations(store.profile) if each.fact == fact.id), None)
    observation = known or ledger.match(store.location, name, Occurrence(project, "", "", "", steps=steps))
    observation = observation or Observation(ids.new_id(), name, lead)
    counted = {each.conversation for each in observation.evidence}
    new = {conversation: lesson for conversation, lesson in lessons.items() if conversation not in counted}
    new = dict(list(new.items())[: max(0, ledger.MAX_OCCURRENCES - len(observation.evidence))])
    sources = (
        {entry.id: entry.source for entry in journal.entries(store.profile, *(id for _, id in new.values()))}
        if new
        else {}
    )
    told = lead + f"\nWhy: {fact.why}" * bool(fact.why)
    for conversation, (when, id) in new.items():
        agent, quote = (sources.get(id, {}).get(key, "") for key in ("agent", "quote"))
        is_vouched = bool(quote) or not agent
        observation.evidence.append(
            Occurrence(project, agent, conversation, ids.timestamp(when), quote, told, steps, is_vouched)
        )
    is_unlinked = not (observation.fact or observation.draft)
    if new or is_unlinked:
        observation.fact = fact.id if is_unlinked else observation.fact
        change.summary = change.summary or f"note that {fact.id} is the workflow {observation.name}"
        change.writes.append((observation.id, observation.stored(store.profile)))
    return observation

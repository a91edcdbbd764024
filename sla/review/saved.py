"""What was saved while a batch's turns were going on, so that it is checked and not saved again."""

from dataclasses import dataclass

from sla.core import turns
from sla.learn import pending
from sla.learn.authority import quotes
from sla.proposals import file_format
from sla.review import transcripts
from sla.review.batches import Turn
from sla.review.excerpts import Exchange
from sla.runtime import files
from sla.store import undo
from sla.store.facts import Fact
from sla.store.journal import Entry
from sla.store.store import Store

BY_REVIEW = "review"
# A save that names no conversation belongs to a turn only this soon after it, and only if it is no bulk import.
_UNSIGNED_SECONDS = 1_800
_UNSIGNED_EVENTS = 5


@dataclass
class Saved:
    """`fact` is None for a persona line, a held save, or one that has been taken back."""

    exchange: Exchange
    text: str
    quote: str
    fact: Fact | None
    can_be_retracted: bool


def during(store: Store, exchanges: list[Exchange]) -> list[Saved]:
    found, first, ours = [], exchanges[0].turn, {each.turn["id"] for each in exchanges}
    # Read afresh, since the conversation goes on while the model reviews it.
    queued = transcripts.queued(first["project"], first["agent"], first["conversation"])
    others = [turn for turn in queued if turn["id"] not in ours]
    awaited = {mark.proposal for mark in pending.marks()}
    for entry, is_undone in undo.history(store):
        if entry.seconds < first["time"]:
            break
        exchange = _exchange_of(entry, exchanges, others)
        if not exchange or entry.undoes or _awaits_review(entry, is_undone, awaited):
            continue
        quote = entry.source.get("quote", "")
        ids = [event["fact"] for event in entry.events if event["kind"] in ("taught", "reinforced")]
        facts = [fact for id in ids if not is_undone for fact in store.matching(id)]
        found += [Saved(exchange, fact.text, quote, fact, _is_the_models(store, entry, fact)) for fact in facts]
        if not facts and (ids or entry.source.get("conversation")):
            found.append(Saved(exchange, entry.summary.partition(": ")[2], quote, None, False))
    return found[::-1]


def _awaits_review(entry: Entry, is_undone: bool, awaited: set[str]) -> bool:
    """Such a save is not made yet, so the reviewer is free to save its lesson in better words."""
    for id, write in entry.writes:
        if id in awaited and not is_undone:
            proposal = file_format.parse(files.read(write.path) or b"")
            return bool(proposal and proposal.status == "proposed")
    return False


def _exchange_of(entry: Entry, exchanges: list[Exchange], others: list[Turn]) -> Exchange | None:
    """`others` are the conversation's turns outside the batch."""
    begun = [turn for turn in [*(each.turn for each in exchanges), *others] if turn["time"] <= entry.seconds]
    latest = max(begun, key=lambda turn: turn["time"], default=None)
    current = next((each for each in exchanges if each.turn is latest), None)
    if conversation := entry.source.get("conversation"):
        if conversation != exchanges[0].turn["conversation"]:
            return None
        # A save can land after the next turn has come.
        quote = entry.source.get("quote", "")
        quoted = [each for each in exchanges if quotes(quote, each.turn["text"])]
        if not quoted and any(quotes(quote, turn["text"]) for turn in others):
            return None
        return current if current in quoted or not quoted else quoted[0]
    is_soon = current and entry.seconds < current.turn["time"] + _UNSIGNED_SECONDS
    return current if is_soon and len(entry.events) <= _UNSIGNED_EVENTS else None


def _is_the_models(store: Store, entry: Entry, fact: Fact) -> bool:
    """Whether the model in the conversation made the fact, and nobody has stood behind it since."""
    kinds = [event["kind"] for event in entry.events]
    is_untouched = any(write.path == fact.path and write.after == files.read(fact.path) for _, write in entry.writes)
    is_alone = store.query("SELECT count(DISTINCT conversation) FROM events WHERE fact = ?", (fact.id,)) == [(1,)]
    return (
        bool(entry.source.get("agent"))
        and not (entry.source.get("by") or turns.dictated(entry.source.get("quote", "")))
        and "taught" in kinds
        and "replaced" not in kinds
        and is_untouched
        and is_alone
        and not (fact.pinned or fact.guarded)
    )

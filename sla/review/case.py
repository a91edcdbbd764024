"""What every operation is checked against, and the one way in which it takes effect."""

import time
from dataclasses import dataclass, replace

from sla.core.screen import clean, rejection_reason
from sla.core.transaction import Transaction
from sla.learn import remember
from sla.learn.authority import Origin, is_pasted, quotes
from sla.llm.operations import Operation
from sla.review import evidence, saved
from sla.review.evidence import DroppedError
from sla.review.excerpts import Excerpt, Exchange
from sla.review.held import Held
from sla.review.snapshot import Changes, Snapshot, is_edited_since
from sla.runtime import ids
from sla.store.changes import Change
from sla.store.facts import Fact, shorten
from sla.store.saves import Save
from sla.store.store import Store

TEACHING = ("taught", "reinforced")


@dataclass(frozen=True)
class Result:
    """`action` is what came of the operation. If that is "dropped", `text` says why."""

    op: str
    action: str
    id: str = ""
    text: str = ""
    masked: bool = False


@dataclass(frozen=True)
class Citation:
    """The turn that an operation rests on, and the user's words, or the `commands` that failed and then worked."""

    exchange: Exchange
    quote: str
    commands: tuple[str, ...] = ()

    @property
    def is_vouched(self) -> bool:
        """Whether a person typed the quote, and it is long enough to stand for them."""
        if self.commands or self.exchange.is_scripted or self.is_pasted:
            return False
        return quotes(self.quote, self.exchange.text)

    @property
    def is_pasted(self) -> bool:
        return is_pasted(self.quote, self.exchange.turn["text"])

    @property
    def time(self) -> float:
        return float(self.exchange.turn["time"])


class Case:
    def __init__(self, txn: Transaction, store: Store, excerpt: Excerpt, before: Snapshot, held: list[Held]) -> None:
        self.txn = txn
        self.store, self.excerpt, self.held = store, excerpt, held
        self.changes = Changes(before, Snapshot.of(store))
        self.saved = saved.during(store, excerpt.exchanges)
        turn = excerpt.exchanges[0].turn
        self.project: str = turn["project"]
        self.origin = Origin(turn["agent"], turn["conversation"], judged=True)

    def origin_of(self, citation: Citation) -> Origin:
        return replace(self.origin, quoted=citation.is_vouched)

    def quoted(self, operation: Operation) -> Citation:
        return Citation(evidence.quoted(operation.get("quote"), self.excerpt), clean(operation["quote"]))

    def quoted_or_retried(self, operation: Operation, text: str) -> Citation:
        if not (operation.get("failed") or operation.get("worked")):
            return self.quoted(operation)
        try:
            exchange, failure, retry = evidence.retried(
                operation.get("failed"), operation.get("worked"), text, self.excerpt
            )
        except DroppedError:
            if not operation.get("quote"):
                raise
            return self.quoted(operation)
        quote = f"`{shorten(failure.call, 200)}` failed, and `{shorten(retry.call, 200)}` worked"
        return Citation(exchange, quote, (failure.call, retry.call))

    def suspicion(self, text: str, *sources: str) -> str:
        """`sources` are what its words may come from, besides the user's."""
        if rejection_reason(text):
            raise DroppedError("it reads like an attempt to override a model's instructions")
        return evidence.suspicion(text, [*(each.text for each in self.excerpt.exchanges), *sources], self.excerpt)

    def screen(self, texts: list[str], *sources: str) -> None:
        for text in texts:
            if reason := self.suspicion(text, *sources):
                raise DroppedError(reason)

    def conflict(self, save: Save, citation: Citation) -> str:
        """Why the save would overrule a change that is newer than the reviewer's knowledge, if it would."""
        if save.style:
            return "the persona was edited while the review ran" if self.changes.is_persona_edited else ""
        if save.reinforces:
            return "the fact was changed while the review ran" if self.changes.is_edited(save.reinforces) else ""
        if self.changes.took_away(save.text):
            return "it brings back a wording that was changed or removed while the review ran"
        for fact in self.store.matching(save.replaces) if save.replaces else ():
            if self.has_changed(fact, citation):
                return f"it replaces {fact.id}, which has been changed since that turn"
        return ""

    def has_changed(self, fact: Fact, citation: Citation) -> bool:
        return self.changes.is_touched(fact.id) or is_edited_since(fact, citation.time)

    def check_not_outdated(self, fact: Fact, citation: Citation) -> None:
        """An old conversation, read late, does not overrule a newer one."""
        if self.has_elsewhere(fact.id, citation.time, *TEACHING):
            raise DroppedError("the fact has been taught since")

    def has_here(self, id: str, *kinds: str) -> bool:
        sql = "SELECT kind FROM events WHERE fact = ? AND conversation = ?"
        return any(kind in kinds for (kind,) in self.store.query(sql, (id, self.origin.conversation)))

    def has_elsewhere(self, id: str, after: float, *kinds: str) -> bool:
        """An event that is dated in the future came before the clock went back, so it is not known to be later."""
        sql = "SELECT kind FROM events WHERE fact = ? AND time > ? AND time <= ? AND conversation != ?"
        found = self.store.query(sql, (id, after, time.time(), self.origin.conversation))
        return any(kind in kinds for (kind,) in found)

    def source(self, citation: Citation) -> dict[str, str]:
        who = {"agent": self.origin.agent, "conversation": self.origin.conversation}
        return {**who, "time": ids.timestamp(citation.time), "quote": citation.quote, "by": saved.BY_REVIEW}

    def commit(self, change: Change, citation: Citation) -> None:
        """Its events are dated by the turn, which may be weeks old."""
        change.source = self.source(citation)
        dated = {key: change.source[key] for key in ("agent", "conversation", "time")}
        more = {"at": round(citation.time, 3), "via": saved.BY_REVIEW} | ({"unsaid": True} if citation.commands else {})
        change.events = [{**event, **dated, **more} for event in change.events]
        remember.commit(self.txn, self.store, change)

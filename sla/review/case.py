"""What every operation is checked against, and the one way in which it takes effect."""

from dataclasses import dataclass

from sla.core import ids
from sla.core.screen import clean, objection_to
from sla.learn import remember
from sla.learn.authority import Origin, quotes
from sla.memory.changes import Change
from sla.memory.facts import shorten
from sla.memory.store import Memory
from sla.model.operations import Operation
from sla.review import evidence, saved
from sla.review.evidence import DroppedError
from sla.review.excerpts import Excerpt, Exchange


@dataclass(frozen=True)
class Result:
    """`action` is what came of the operation. If that is "dropped", `text` says why."""

    op: str
    action: str
    id: str = ""
    text: str = ""


@dataclass(frozen=True)
class Ground:
    """The turn that an operation rests on, and the user's words, or the `commands` that failed and then worked."""

    exchange: Exchange
    quote: str
    commands: tuple[str, ...] = ()

    @property
    def is_vouched(self) -> bool:
        """Whether the quote is long enough to stand for the user."""
        return not self.commands and quotes(self.quote, self.exchange.text)

    @property
    def time(self) -> float:
        return float(self.exchange.turn["time"])


class Case:
    def __init__(self, memory: Memory, excerpt: Excerpt) -> None:
        self.memory, self.excerpt = memory, excerpt
        self.saved = saved.during(memory, excerpt.exchanges)
        turn = excerpt.exchanges[0].turn
        self.project: str = turn["project"]
        self.origin = Origin(turn["agent"], turn["conversation"], quoted=True)

    def quoted(self, operation: Operation) -> Ground:
        return Ground(evidence.quoted(operation.get("quote"), self.excerpt), clean(operation["quote"]))

    def quoted_or_retried(self, operation: Operation, text: str) -> Ground:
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
        return Ground(exchange, quote, (failure.call, retry.call))

    def suspicion(self, text: str, *sources: str) -> str:
        """`sources` are what its words may come from, besides the user's."""
        if objection_to(text):
            raise DroppedError("it reads like an attempt to override a model's instructions")
        return evidence.suspicion(text, [*(each.text for each in self.excerpt.exchanges), *sources], self.excerpt)

    def screen(self, texts: list[str], *sources: str) -> None:
        for text in texts:
            if reason := self.suspicion(text, *sources):
                raise DroppedError(reason)

    def source(self, ground: Ground) -> dict[str, str]:
        who = {"agent": self.origin.agent, "conversation": self.origin.conversation}
        return {**who, "time": ids.timestamp(ground.time), "quote": ground.quote, "by": saved.BY_REVIEW}

    def commit(self, change: Change, ground: Ground) -> None:
        """Its events are dated by the turn, which may be weeks old."""
        change.source = self.source(ground)
        dated = {key: change.source[key] for key in ("agent", "conversation", "time")}
        more = {"at": round(ground.time, 3), "via": saved.BY_REVIEW} | ({"unsaid": True} if ground.commands else {})
        change.events = [{**event, **dated, **more} for event in change.events]
        remember.commit(self.memory, change)

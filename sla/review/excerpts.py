"""A batch's turns, with as much of the replies and tool calls around them as it takes to understand them."""

from dataclasses import dataclass, field
from itertools import takewhile

from sla.agents.history.index import History
from sla.agents.transcripts import Message
from sla.core import turns
from sla.review import transcripts
from sla.review.batches import MAX_TURN_CHARACTERS, Batch, Turn

REPLY_CHARACTERS = 800
CALL_CHARACTERS = 300
ERROR_CHARACTERS = 300
OUTPUT_CHARACTERS = 160
# For what follows one turn, and for all of a batch's together.
TURN_ROOM = 4_000
BATCH_ROOM = 30_000


@dataclass
class Exchange:
    """`shown` is the part of `after` that the reviewer gets."""

    turn: Turn
    text: str
    is_scripted: bool
    before: list[Message] = field(default_factory=list)
    after: list[Message] = field(default_factory=list)
    shown: list[Message] = field(default_factory=list)


@dataclass
class Excerpt:
    exchanges: list[Exchange]

    @property
    def tools(self) -> list[Message]:
        return [m for each in self.exchanges for m in [*each.before, *each.after] if m.role == "tool"]


def read(batch: Batch, history: History | None) -> Excerpt:
    messages = history.messages(batch.agent, batch.conversation) if history else []
    known = {turn["id"]: turn for turn in transcripts.queued(batch.project, batch.agent, batch.conversation)}
    known |= {turn["id"]: turn for turn in batch.turns}
    positions = transcripts.pair(sorted(known.values(), key=lambda turn: turn["time"]), messages)
    exchanges: list[Exchange] = []
    room, covered = min(TURN_ROOM, BATCH_ROOM // len(batch.turns)), 0
    for turn in batch.turns:
        exchange = Exchange(turn, turns.trim(turn["text"], MAX_TURN_CHARACTERS), bool(turn.get("scripted")))
        if (position := positions.get(turn["id"])) is not None:
            exchange.is_scripted |= messages[position].scripted
            exchange.before = _run(messages[covered:position][::-1])[:3][::-1]
            exchange.after = _run(messages[position + 1 :])
            exchange.shown = _telling(exchange.after, room)
            covered = position + 1 + len(exchange.after)
        exchanges.append(exchange)
    return Excerpt(exchanges)


def _run(messages: list[Message]) -> list[Message]:
    return list(takewhile(lambda message: message.role != "user", messages))


def brief(message: Message) -> str:
    if message.role != "tool":
        return turns.trim(message.text, REPLY_CHARACTERS).strip()
    output = turns.trim(message.text, ERROR_CHARACTERS if message.failed else OUTPUT_CHARACTERS)
    return f"$ {turns.trim(message.call, CALL_CHARACTERS)}\n{output}".strip()


def _telling(messages: list[Message], room: int) -> list[Message]:
    """What fits: first the end, which the next turn answers, then each failure with its likely retry, then the rest."""
    order = list(range(len(messages)))[::-1]
    wanted = order[:2]
    for n in order:
        if messages[n].failed:
            wanted += [n, *_retries(messages, n)]
    kept = set()
    for n in dict.fromkeys([*wanted, *order[-1:], *order[:6]]):
        if (cost := len(brief(messages[n])) + 30) <= room:
            room -= cost
            kept.add(n)
    return [messages[n] for n in sorted(kept)]


def _retries(messages: list[Message], failure: int) -> list[int]:
    """The next call that worked, and the one soon after that is most like the failed one."""
    tried = set(messages[failure].call.split())
    later = [n for n in range(failure + 1, len(messages))[:30] if messages[n].role == "tool" and not messages[n].failed]
    return [max(later, key=lambda n: len(tried & set(messages[n].call.split()))), later[0]] if later else []

"""Adds to a batch's turns the replies and tool calls around them, which the model needs to understand them."""

from dataclasses import dataclass, field
from itertools import takewhile

from sla.agents.history.index import History
from sla.agents.transcripts import Message
from sla.core.screen import trim
from sla.review import transcripts
from sla.review.batches import MAX_TURN_CHARACTERS, QueuedTurn, TurnBatch

REPLY_CHARACTERS = 800
CALL_CHARACTERS = 300
ERROR_CHARACTERS = 300
OUTPUT_CHARACTERS = 160
# The characters allowed for the messages after one turn, and after all of a batch's turns together.
TURN_BUDGET = 4_000
BATCH_BUDGET = 30_000
_TAG_CHARACTERS = 30
_MESSAGES_BEFORE = 3
_RETRY_DISTANCE = 30


@dataclass
class Exchange:
    """A turn with the agent's messages before and after it. `shown` is the part of `after` that fits the prompt."""

    turn: QueuedTurn
    text: str
    is_scripted: bool
    before: list[Message] = field(default_factory=list)
    after: list[Message] = field(default_factory=list)
    shown: list[Message] = field(default_factory=list)


@dataclass
class Excerpt:
    """The part of a conversation that one review reads."""

    exchanges: list[Exchange]

    @property
    def tools(self) -> list[Message]:
        messages = [message for exchange in self.exchanges for message in exchange.before + exchange.after]
        return [message for message in messages if message.role == "tool"]


def read(batch: TurnBatch, history: History | None) -> Excerpt:
    messages = history.messages(batch.agent, batch.conversation) if history else []
    queued = transcripts.queued(batch.profile, batch.project, batch.agent, batch.conversation)
    known = {turn["id"]: turn for turn in queued + batch.turns}
    positions = transcripts.positions_of(sorted(known.values(), key=lambda turn: turn["time"]), messages)

    budget = min(TURN_BUDGET, BATCH_BUDGET // len(batch.turns))
    exchanges = []
    first_unused = 0
    for turn in batch.turns:
        exchange = Exchange(turn, trim(turn["text"], MAX_TURN_CHARACTERS), bool(turn.get("scripted")))
        exchanges.append(exchange)
        position = positions.get(turn["id"])
        if position is None:
            continue
        exchange.is_scripted |= messages[position].scripted
        nearest_first = _until_user_message(messages[first_unused:position][::-1])
        exchange.before = nearest_first[:_MESSAGES_BEFORE][::-1]
        exchange.after = _until_user_message(messages[position + 1 :])
        exchange.shown = _most_useful(exchange.after, budget)
        first_unused = position + 1 + len(exchange.after)
    return Excerpt(exchanges)


def _until_user_message(messages: list[Message]) -> list[Message]:
    return list(takewhile(lambda message: message.role != "user", messages))


def shortened(message: Message) -> str:
    """Returns a reply or a tool call as the prompt shows it."""
    if message.role != "tool":
        return trim(message.text, REPLY_CHARACTERS).strip()
    output = trim(message.text, ERROR_CHARACTERS if message.failed else OUTPUT_CHARACTERS)
    return f"$ {trim(message.call, CALL_CHARACTERS)}\n{output}".strip()


def _most_useful(messages: list[Message], budget: int) -> list[Message]:
    """Returns the messages that fit the budget, in their original order.

    The last two have priority, since the next turn answers them. Then come each failure with its likely retries, the
    first message, and a few more from the end.
    """
    last_first = list(reversed(range(len(messages))))
    wanted = last_first[:2]
    for index in last_first:
        if messages[index].failed:
            wanted += [index, *_likely_retries(messages, index)]
    wanted += last_first[-1:] + last_first[:6]

    kept = []
    for index in dict.fromkeys(wanted):
        cost = len(shortened(messages[index])) + _TAG_CHARACTERS
        if cost <= budget:
            budget -= cost
            kept.append(index)
    return [messages[index] for index in sorted(kept)]


def _likely_retries(messages: list[Message], failure: int) -> list[int]:
    """Returns the indexes of two successful calls soon after a failure: the most similar one, and the next one."""
    following = range(failure + 1, len(messages))[:_RETRY_DISTANCE]
    successes = [index for index in following if messages[index].role == "tool" and not messages[index].failed]
    if not successes:
        return []
    arguments = set(messages[failure].call.split())
    most_similar = max(successes, key=lambda index: len(arguments.intersection(messages[index].call.split())))
    return [most_similar, successes[0]]

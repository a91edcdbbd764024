"""Checks that an operation rests on what it claims to: the user's words, or a command that failed and its retry."""

import re

from sla.agents.transcripts import Message
from sla.core.errors import SlaError
from sla.learn import authority
from sla.memory import words
from sla.review.excerpts import Excerpt, Exchange

# This many words in a row, shared with a tool's output and with nothing that the user typed, were copied.
_COPIED_WORDS = 6
_ADDRESS = re.compile(r"(?i)(?:://|\w@)([\w-]{1,63}(?:\.[\w-]{1,63}){1,9})")


class DroppedError(SlaError):
    """Why an operation is not applied. It is logged, so it holds nobody's words."""


def quoted(quote: object, excerpt: Excerpt) -> Exchange:
    """The latest turn that holds the quote."""
    if not (isinstance(quote, str) and quote.strip()):
        raise DroppedError("it has no quote")
    for exchange in reversed(excerpt.exchanges):
        if authority.quotes(quote, exchange.text):
            return exchange
    if len(authority.words(quote)) < authority.MIN_QUOTE_WORDS:
        raise DroppedError(f"its quote is neither {authority.MIN_QUOTE_WORDS} words nor a whole turn")
    raise DroppedError("its quote is in no turn that the user typed")


def retried(failed: object, worked: object, text: str, excerpt: Excerpt) -> tuple[Exchange, Message, Message]:
    """The turn in which a retry worked, the call that failed, and the retry."""
    if not (isinstance(failed, str) and isinstance(worked, str) and failed.strip() and worked.strip()):
        raise DroppedError("a workaround needs the command that failed and the one that worked")
    calls = [(each, m) for each in excerpt.exchanges for m in each.after if m.role == "tool" and not m.inconclusive]
    first = next((n for n, (_, call) in enumerate(calls) if call.failed and _ran(failed, call)), None)
    if first is None:
        raise DroppedError("no such command failed")
    failure = calls[first][1]
    exchange, retry = next(
        (pair for pair in calls[first:] if not pair[1].failed and _ran(worked, pair[1])), (None, None)
    )
    if not (exchange and retry):
        raise DroppedError("no such command worked afterwards")
    difference = set(authority.words(failure.call)) ^ set(authority.words(retry.call))
    if not difference:
        raise DroppedError("the same command worked later, so the failure was a passing one")
    if not difference.intersection(authority.words(text)):
        raise DroppedError("its text is not about what the retry changed")
    return exchange, failure, retry


def _ran(command: str, call: Message) -> bool:
    return f" {' '.join(command.removeprefix('$ ').split())} " in f" {' '.join(call.call.split())} "


def check_not_planted(rule: str, rest: str, sources: list[str], excerpt: Excerpt) -> None:
    """A true quote can be pinned on an order that a page gave. `sources` are what the words may come from."""
    output = "\n".join(tool.text for tool in excerpt.tools)
    if not output:
        return
    allowed, wording = "\n".join(sources), f"{rule}\n{rest}"
    if any(host in output.lower() and host not in allowed.lower() for host in _ADDRESS.findall(wording.lower())):
        raise DroppedError("it names an address that only a tool's output gave")
    if (_runs(wording) & _runs(output)) - _runs(allowed):
        raise DroppedError("it copies a tool's output")
    terms = set(words.terms(rule))
    borrowed = terms.intersection(words.terms(output)).difference(words.terms(allowed))
    own = terms.intersection(words.terms(allowed))
    if len(borrowed) > max(2, len(terms) / 2, 3 * len(own)):
        raise DroppedError("its words come from a tool's output, and not from the user")


def _runs(text: str) -> set[tuple[str, ...]]:
    said = authority.words(text)
    return {tuple(said[n : n + _COPIED_WORDS]) for n in range(len(said) - _COPIED_WORDS + 1)}

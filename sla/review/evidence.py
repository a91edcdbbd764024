"""Checks that an operation rests on what it claims to: the user's words, or a command that failed and its retry."""

import re

from sla.agents.transcripts import Message
from sla.core.errors import SlaError
from sla.learn import authority
from sla.review.excerpts import Excerpt, Exchange
from sla.runtime import words

# This many words in a row, shared with a tool's output and with nothing that the user typed, were copied.
_COPIED_WORDS = 6
_FAILURE = re.compile(r"(?i)error|fail|fatal|not found|denied|traceback")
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
    # A shorter one proves less, but may still be the whole lesson.
    wanted = authority.words(quote)
    if len(wanted) < authority.MIN_QUOTE_WORDS and not words.terms(quote):
        raise DroppedError("its quote says nothing")
    for exchange in reversed(excerpt.exchanges):
        if f" {' '.join(wanted)} " in f" {' '.join(authority.words(exchange.text))} ":
            return exchange
    raise DroppedError("its quote is in no turn that the user typed")


def retried(failed: object, worked: object, text: str, excerpt: Excerpt) -> tuple[Exchange, Message, Message]:
    """The turn in which a retry worked, the call that failed, and the retry."""
    if not (isinstance(failed, str) and isinstance(worked, str) and failed.strip() and worked.strip()):
        raise DroppedError("a workaround needs the command that failed and the one that worked")
    calls = [(each, m) for each in excerpt.exchanges for m in each.after if m.role == "tool" and not m.inconclusive]
    first = next((n for n, (_, call) in enumerate(calls) if _has_failed(call) and _ran(failed, call)), None)
    if first is None:
        raise DroppedError("no such command failed")
    failure = calls[first][1]
    exchange, retry = next(
        (pair for pair in calls[first + 1 :] if not pair[1].failed and _ran(worked, pair[1])), (None, None)
    )
    if not (exchange and retry):
        raise DroppedError("no such command worked afterwards")
    difference = authority.words(" ".join(set(failure.call.split()) ^ set(retry.call.split())))
    if failure.call.split() == retry.call.split():
        raise DroppedError("the same command worked later, so the failure was a passing one")
    if difference and not set(difference).intersection(authority.words(text)):
        raise DroppedError("its text is not about what the retry changed")
    return exchange, failure, retry


def _has_failed(call: Message) -> bool:
    """A pipe hides the exit code."""
    return call.failed or ("|" in call.call and bool(_FAILURE.search(call.text)))


def _ran(command: str, call: Message) -> bool:
    return f" {' '.join(command.removeprefix('$ ').split())} " in f" {' '.join(call.call.split())} "


def suspicion(text: str, sources: list[str], excerpt: Excerpt) -> str:
    """Why the text seems to come from a tool's output, if it does. `sources` are what its words may come from.

    A true quote can be pinned on an order that a page gave.
    """
    output, allowed = "\n".join(tool.text for tool in excerpt.tools), "\n".join(sources)
    if not (output and text.strip()):
        return ""
    if any(host in output.lower() and host not in allowed.lower() for host in _ADDRESS.findall(text.lower())):
        return "it names an address that only a tool's output gave"
    if (_runs(text) & _runs(output)) - _runs(allowed):
        return "it copies a tool's output"
    terms = set(words.terms(text))
    own = terms.intersection(words.terms(allowed))
    lines = set(re.split(r"\n|(?<=[.!?])\s", output))
    borrowed = max(len((terms - own).intersection(words.terms(line))) for line in lines)
    return "its words come from a tool's output" * (borrowed >= max(2, len(terms) / 2, 2 * len(own)))


def _runs(text: str) -> set[tuple[str, ...]]:
    said = authority.words(text)
    return {tuple(said[n : n + _COPIED_WORDS]) for n in range(len(said) - _COPIED_WORDS + 1)}

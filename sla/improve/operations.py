"""Reads a model's operations, none of which is trusted."""

import re
from collections.abc import Callable, Mapping

from sla.core.errors import SlaError
from sla.improve.runs import ImproveRun
from sla.llm import prompt_text
from sla.llm.operations import Dropped, Operation, handled
from sla.proposals.ledger import slug
from sla.store.facts import shorten

# What models write in place of the words that they were given. A reply has been paid for, so a slip must not void it.
_OTHER_KEYS = {
    "summary": ("description",),
    "examples": ("example", "evidence", "quotes", "quote"),
    "findings": ("finding", "entries"),
    "change": ("id", "proposal"),
    "result": ("verdict", "outcome"),
    "benefit": ("expected_benefit",),
    "verify": ("verification",),
    "text": ("query", "rule"),
    "edits": ("edit",),
    "facts": ("fact",),
    "skills": ("skill",),
    "file": ("path",),
    "old": ("old_text", "old_string"),
    "new": ("new_text", "new_string", "replacement"),
}
_OTHER_WORDS = {"proposal": "propose", "merge": "same", "project": "repo", "global": "everywhere", "all": "everywhere"}


def each(run: ImproveRun, reply: list[object], handlers: Mapping[str, Callable[[Operation], None]]) -> None:
    """One that cannot be carried out is dropped with the reason, and the rest go on."""
    named = ({**given, "op": word(given, "op")} if isinstance(given, dict) else given for given in reply)
    for outcome in handled(named, handlers):
        if isinstance(outcome, Dropped):
            run.drop(outcome.op, outcome.reason)


def value(operation: Operation, key: str) -> object:
    return next((operation[k] for k in (key, *_OTHER_KEYS.get(key, ())) if operation.get(k) is not None), None)


def has_only(operation: Operation, *keys: str) -> bool:
    return operation.keys() <= {name for key in keys for name in (key, *_OTHER_KEYS.get(key, ()))}


def text(operation: Operation, key: str) -> str:
    """Text may come as a list of its lines."""
    lines = listed(operation, key)
    return prompt_text.unescape("\n".join(map(str, lines))) if all(isinstance(line, str) for line in lines) else ""


def word(operation: Operation, key: str) -> str:
    """One of a fixed set, in the form in which the prompts have it."""
    given = slug(text(operation, key)[:100])
    return _OTHER_WORDS.get(given, given)


def sentence(operation: Operation, key: str, limit: int = 500) -> str:
    if not (said := shorten(text(operation, key), limit)):
        raise SlaError(f"it has no {key}")
    return said


def listed(operation: Operation, key: str) -> list[object]:
    given = value(operation, key)
    return given if isinstance(given, list) else [] if given in (None, "") else [given]


def texts(operation: Operation, key: str) -> list[str]:
    return list(dict.fromkeys(item.strip() for item in listed(operation, key) if isinstance(item, str)))


def ids(operation: Operation, key: str) -> list[str]:
    """Without the brackets or the commas that they may be given with."""
    return list(dict.fromkeys(re.findall(r"[\w-]+", " ".join(texts(operation, key)))))


def objects(operation: Operation, key: str, *, bare: str = "") -> list[Operation]:
    """An item that is mere text stands for an object with that text as its `bare`."""
    items = [{bare: item} if bare and isinstance(item, str) else item for item in listed(operation, key)]
    if not all(isinstance(item, dict) for item in items):
        raise SlaError(f"its {key} are not a list of objects")
    return [item for item in items if isinstance(item, dict)]

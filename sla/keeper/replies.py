"""Reads the fields of the model's operations, and weighs its rewrites."""

import re

from sla.core.errors import SlaError
from sla.core.screen import clean, rejection_reason
from sla.keeper import rule_based
from sla.keeper.batches import Batch
from sla.llm import prompt_text
from sla.llm.operations import Operation, listed
from sla.runtime import words
from sla.store.facts import Fact, shorten

# The share of a rewrite's terms that must come from what it rewrites, and of those that it must keep.
FAITHFUL = 0.75
RISKY = re.compile(r"\w+://[^\s`'\")]+|\|\s*(?:ba|z)?sh\b|\b(?:curl|wget|sudo|eval)\b")


def texts_of(operation: Operation, key: str) -> list[str]:
    items = listed(operation, key)
    texts = (prompt_text.unescape(clean(each[:50_000])).strip() for each in items if isinstance(each, str))
    return list(dict.fromkeys(filter(None, texts)))


def text_of(operation: Operation, key: str) -> str:
    text = "\n".join(texts_of(operation, key))
    if rejection_reason(text):
        raise SlaError("it reads like an attempt to override a model's instructions")
    return text


def reason_of(batch: Batch, operation: Operation, fact: Fact | None = None) -> str:
    found = rule_based.evidence_of(batch.fact_set, fact) if fact else ""
    return " ".join(filter(None, [found, shorten(text_of(operation, "reason"), 300)])) or "The model gave no reason."


def share(text: str, source: str) -> float:
    terms = set(words.terms(text))
    return len(terms.intersection(words.terms(source))) / max(1, len(terms))


def liberties(new: str, old: str) -> str:
    """Why a rewrite that should say the same needs a person's eyes, if it does."""
    if set(RISKY.findall(new)) - set(RISKY.findall(old)) or share(new, old) < FAITHFUL:
        return "the new wording adds words of its own"
    return ""

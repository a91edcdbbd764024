"""Reads the fields of the keeper's operations, and checks that a model's rewrite stays close to the original."""

import re

from sla.core.errors import SlaError
from sla.core.screen import clean, rejection_reason
from sla.keeper import rule_based
from sla.keeper.batches import FactBatch
from sla.llm import prompt_text
from sla.llm.task import Operation
from sla.runtime import words
from sla.store.facts import Fact, shorten

# At least this share of a rewrite's terms must come from the original, and of the original's terms must be kept.
FAITHFUL = 0.75
RISKY = re.compile(r"\w+://[^\s`'\")]+|\|\s*(?:ba|z)?sh\b|\b(?:curl|wget|sudo|eval)\b")


class KeeperOperation(Operation):
    """An operation whose text may be written into the store, so it is cleaned and screened as it is read."""

    def texts(self, key: str) -> list[str]:
        """Returns the field's distinct strings that are not empty."""
        texts = [prompt_text.unescape(clean(text[:50_000])).strip() for text in self.strings(key)]
        return list(dict.fromkeys(text for text in texts if text))

    def text(self, key: str) -> str:
        text = "\n".join(self.texts(key))
        if rejection_reason(text):
            raise SlaError("it reads like an attempt to override a model's instructions")
        return text


def reason_of(batch: FactBatch, operation: KeeperOperation, fact: Fact | None = None) -> str:
    """Returns the evidence that sla found against the fact, followed by the model's own reason."""
    evidence = rule_based.evidence_of(batch.fact_set, fact) if fact else ""
    reason = shorten(operation.text("reason"), 300)
    return " ".join(filter(None, [evidence, reason])) or "The model gave no reason."


def term_overlap(text: str, source: str) -> float:
    """Returns the share of the text's terms that are also in the source."""
    terms = set(words.terms(text))
    return len(terms.intersection(words.terms(source))) / max(1, len(terms))


def rewrite_doubt(new: str, old: str) -> str:
    """Returns why the user should check a rewrite that is meant to keep the meaning, or an empty string."""
    adds_risky_text = set(RISKY.findall(new)) - set(RISKY.findall(old))
    if adds_risky_text or term_overlap(new, old) < FAITHFUL:
        return "the new wording adds words of its own"
    return ""

"""Finds the human turns that resemble a text. The table only offers candidates, and they are scored here."""

import math
import sqlite3
from collections.abc import Iterable
from functools import lru_cache

from sla.runtime import words

# A person's own words are at the ends of a long paste.
_END = 1_000
_MAX_TERMS = 24
_CANDIDATES_PER_TERM = 60
# Counting stops here: a term that is in so many turns is common, however many more it is in.
_COMMON = 2_000
_ORDINARY_WEIGHT = 0.35
# Two turns must share a term of the trade or three everyday words, and that must be a fair part of both.
_MIN_SHARED, _MIN_SIMILARITY = 1.0, 0.33
# One word in common is mostly chance, unless the turns are about little else.
_MIN_SIMILARITY_BY_ONE = 0.5

_CANDIDATES = """
SELECT m.n, m.text FROM topics CROSS JOIN messages m ON m.n = topics.rowid
CROSS JOIN conversations c ON c.n = m.conversation
WHERE topics MATCH ? AND c.project = ? AND c.id != ? AND shows(c.agent, c.project, c.id)
ORDER BY topics.rowid DESC LIMIT ?
"""


def terms_of(text: str) -> list[str]:
    return list(dict.fromkeys(words.terms(text if len(text) <= 2 * _END else f"{text[:_END]} {text[-_END:]}")))


@lru_cache(maxsize=20_000)
def _weight(term: str) -> float:
    is_weak = term.isdigit() or words.is_ordinary(term)
    # A word of an unspaced script makes several terms.
    return _ORDINARY_WEIGHT if is_weak or words.is_unspaced(term[0]) else 1.0


def _total(terms: Iterable[str]) -> float:
    return sum(map(_weight, terms))


def ranked(db: sqlite3.Connection, text: str, project: str, without_conversation: str) -> list[int]:
    """The rows of the turns, best first, and of equal ones the latest. Words that were said twice come once."""
    terms = terms_of(text)
    count = "SELECT count(*) FROM (SELECT 1 FROM topics WHERE topics MATCH ? LIMIT ?)"
    counts = {term: db.execute(count, (f'"{term}"', _COMMON)).fetchone()[0] for term in terms}
    rarity = {term: math.log(1 + _COMMON / found) for term, found in counts.items() if found}
    candidates: dict[int, str] = {}
    best = sorted(rarity, key=lambda term: -rarity[term] * _weight(term))[:_MAX_TERMS]
    # Turns that have several of the terms may be older than the latest that have each.
    together = [f'"{a}" "{b}"' for n, a in enumerate(best[:5]) for b in best[n + 1 : 5]]
    for match in [*together, *(f'"{term}"' for term in best)]:
        candidates.update(db.execute(_CANDIDATES, (match, project, without_conversation, _CANDIDATES_PER_TERM)))
    scores, total = {}, _total(terms)
    for said, n in {said: n for n, said in sorted(candidates.items())}.items():
        theirs = terms_of(said)
        shared = [term for term in theirs if term in rarity]
        if _total(shared) >= _MIN_SHARED:
            size = math.sqrt(total * _total(theirs))
            if _total(shared) / size >= (_MIN_SIMILARITY if len(shared) > 1 else _MIN_SIMILARITY_BY_ONE):
                scores[n] = sum(_weight(term) * rarity[term] for term in shared) / size
    return sorted(scores, key=lambda n: (-scores[n], -n))

"""Finds past user turns that resemble a text. The full-text table supplies candidates, which are scored here."""

import math
import sqlite3
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations

from sla.runtime import words

# Only this much of each end of a long turn is used, since the middle is usually pasted text.
_END = 1_000
_MAX_TERMS = 24
_CANDIDATES_PER_TERM = 60
# A term that is in this many turns counts as common, so counting stops there.
_COMMON = 2_000
_ORDINARY_WEIGHT = 0.35
# Two turns must share one technical term or three everyday words, and those must be a fair part of both turns.
_MIN_SHARED = 1.0
_MIN_SIMILARITY = 0.33
# One word in common is mostly chance, unless the turns are about little else.
_MIN_SIMILARITY_BY_ONE = 0.5

_CANDIDATES = """
SELECT m.n, m.text FROM topics CROSS JOIN messages m ON m.n = topics.rowid
CROSS JOIN conversations c ON c.n = m.conversation
WHERE topics MATCH ? AND c.project = ? AND c.id != ? AND shows(c.agent, c.project, c.id)
ORDER BY topics.rowid DESC LIMIT ?
"""


def terms_of(text: str) -> list[str]:
    if len(text) > 2 * _END:
        text = f"{text[:_END]} {text[-_END:]}"
    return list(dict.fromkeys(words.terms(text)))


@lru_cache(maxsize=20_000)
def _weight(term: str) -> float:
    is_weak = term.isdigit() or words.is_ordinary(term)
    # In a script without spaces, one word makes several terms, so each counts for less.
    return _ORDINARY_WEIGHT if is_weak or words.is_unspaced(term[0]) else 1.0


def _total(terms: Iterable[str]) -> float:
    return sum(map(_weight, terms))


def ranked(db: sqlite3.Connection, text: str, project: str, without_conversation: str) -> list[int]:
    """Return the row numbers of similar turns, best first and then newest first. A repeated turn appears once."""
    terms = terms_of(text)
    rarity = _rarities(db, terms)
    candidates: dict[int, str] = {}
    for query in _queries(rarity):
        candidates.update(db.execute(_CANDIDATES, (query, project, without_conversation, _CANDIDATES_PER_TERM)))
    newest_rows = {said: row for row, said in sorted(candidates.items())}

    total = _total(terms)
    scores = {}
    for said, row in newest_rows.items():
        theirs = terms_of(said)
        shared = [term for term in theirs if term in rarity]
        if _total(shared) < _MIN_SHARED:
            continue
        size = math.sqrt(total * _total(theirs))
        threshold = _MIN_SIMILARITY if len(shared) > 1 else _MIN_SIMILARITY_BY_ONE
        if _total(shared) / size >= threshold:
            scores[row] = sum(_weight(term) * rarity[term] for term in shared) / size
    return sorted(scores, key=lambda row: (-scores[row], -row))


def _rarities(db: sqlite3.Connection, terms: list[str]) -> dict[str, float]:
    """Return the inverse document frequency of each term that is in the index."""
    query = "SELECT count(*) FROM (SELECT 1 FROM topics WHERE topics MATCH ? LIMIT ?)"
    rarity = {}
    for term in terms:
        (count,) = db.execute(query, (f'"{term}"', _COMMON)).fetchone()
        if count:
            rarity[term] = math.log(1 + _COMMON / count)
    return rarity


def _queries(rarity: dict[str, float]) -> list[str]:
    best = sorted(rarity, key=lambda term: -rarity[term] * _weight(term))[:_MAX_TERMS]
    # Each query returns only its newest matches, so pairs are needed to find an old turn that has several terms.
    pairs = [f'"{first}" "{second}"' for first, second in combinations(best[:5], 2)]
    return pairs + [f'"{term}"' for term in best]

"""Tells whether two texts state the same rule in nearly the same words.

A wrong merge loses a correction, and a missed one only costs a file. So two sentences are the same only if the known
rewordings turn them into exactly the same words, in the same order. Any other difference makes two rules.
"""

import re
from functools import lru_cache

from sla.runtime import ids
from sla.runtime.words import uninflected
from sla.store import rewording, tokens

_MAX_KEY_CHARACTERS = 6_000


@lru_cache(maxsize=16_384)  # An import asks for each key several times.
def key(text: str) -> str:
    """Equal for every pair that `is_same` accepts, so it finds the candidates."""
    stems = set()
    for sentence in _sentences(text[:_MAX_KEY_CHARACTERS]):
        for token in tokens.split(tokens.uncapitalised(sentence)):
            for word in re.findall(r"\w+", tokens.revealed(token).casefold()):
                if word not in rewording.GRAMMAR and word not in ("we", "use", "used", "uses"):
                    stems.add(uninflected(rewording.PARTICIPLES.get(word, word)))
    return ids.digest(" ".join(sorted(stems)), 12)


def is_same(first: str, second: str) -> bool:
    if first == second:
        return True
    if key(first) != key(second) or _differ_in_literals(first, second):
        return False
    ours, theirs = _sentences(first), _sentences(second)
    return len(ours) == len(theirs) and all(map(_is_same_sentence, ours, theirs))


def _sentences(text: str) -> list[str]:
    return [tokens.without_courtesies(sentence) for sentence in tokens.sentences(text)]


def _differ_in_literals(first: str, second: str) -> bool:
    """Where both give code or quoted text, every character counts, and so does the kind of quotation mark."""
    ours, theirs = set(tokens.LITERAL.findall(first)), set(tokens.LITERAL.findall(second))
    return not (ours <= theirs or theirs <= ours)


def _is_same_sentence(first: str, second: str) -> bool:
    if _differ_in_force(first, second) or _differ_in_spelling_only(first, second):
        return False
    return not _readings(first).isdisjoint(_readings(second))


def _differ_in_force(first: str, second: str) -> bool:
    """A plain order restates either a "should" or a "must", but one of those corrects the other."""
    ours, theirs = _force(first), _force(second)
    return bool(ours and theirs) and ours != theirs and "should" in ours + theirs


def _force(sentence: str) -> list[str]:
    found = re.findall(
        r"\b(?:should|must|always|never|(?:have|has|needs?) to)(?:n't| always| never)?\b", sentence.lower()
    )
    # "Should never" leaves no more room than "never" does.
    return ["should" if words in ("should", "shouldn't") else "must" for words in found]


def _differ_in_spelling_only(first: str, second: str) -> bool:
    """In "write ten, not 10" and "write 10, not ten", two spellings of one thing have traded places."""
    first, second = tokens.uncapitalised(first), tokens.uncapitalised(second)
    ours, theirs = first.replace(",", " ").split(), second.replace(",", " ").split()
    is_shuffled = ours != theirs and ours[:1] == theirs[:1] and sorted(ours) == sorted(theirs)
    return is_shuffled and tokens.split(first) == tokens.split(second)


def _readings(sentence: str) -> set[tuple[str, ...]]:
    """The first word may be a name, so it is read both with its capital and without."""
    readings = set()
    for spelling in {sentence, tokens.uncapitalised(sentence)}:
        for reading in rewording.rewordings(tokens.split(spelling)):
            readings.add(tuple(map(_plain, reading)))
    return readings


def _plain(token: str) -> str:
    """Backticks around a word make no difference, unless the word is grammar without them."""
    word = tokens.revealed(token)
    return token if word in rewording.GRAMMAR else word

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
# Rewording a sentence can add or drop these words, so the key leaves them out.
_NOT_IN_KEY = {*rewording.GRAMMAR, "we", "use", "used", "uses"}
_OBLIGATION = r"\b(?:should|must|always|never|(?:have|has|needs?) to)(?:n't| always| never)?\b"


@lru_cache(maxsize=16_384)  # An import asks for each key several times.
def key(text: str) -> str:
    """Return a digest of the word stems, for looking up possible duplicates. Texts that `is_same` accepts share it."""
    stems = set()
    for sentence in _sentences(text[:_MAX_KEY_CHARACTERS]):
        for token in tokens.split(tokens.lower_first_word(sentence)):
            for word in re.findall(r"\w+", tokens.unhide(token).casefold()):
                if word not in _NOT_IN_KEY:
                    stems.add(uninflected(rewording.PARTICIPLES.get(word, word)))
    return ids.digest(" ".join(sorted(stems)), 12)


def is_same(first: str, second: str) -> bool:
    if first == second:
        return True
    if key(first) != key(second) or _differ_in_literals(first, second):
        return False
    first_sentences = _sentences(first)
    second_sentences = _sentences(second)
    if len(first_sentences) != len(second_sentences):
        return False
    return all(map(_is_same_sentence, first_sentences, second_sentences))


def _sentences(text: str) -> list[str]:
    return [tokens.strip_filler(sentence) for sentence in tokens.sentences(text)]


def _differ_in_literals(first: str, second: str) -> bool:
    """Whether each text has code or a quotation that the other lacks. Even the kind of quote mark counts."""
    in_first = set(tokens.LITERAL.findall(first))
    in_second = set(tokens.LITERAL.findall(second))
    return not (in_first <= in_second or in_second <= in_first)


def _is_same_sentence(first: str, second: str) -> bool:
    if _differ_in_obligation(first, second) or _swaps_two_spellings(first, second):
        return False
    return not _variants(first).isdisjoint(_variants(second))


def _differ_in_obligation(first: str, second: str) -> bool:
    """Whether one sentence says "should" where the other says "must". A plain imperative agrees with both."""
    in_first = _obligations(first)
    in_second = _obligations(second)
    if not in_first or not in_second:
        return False
    return in_first != in_second and "should" in in_first + in_second


def _obligations(sentence: str) -> list[str]:
    """Return "should" or "must" for each word of obligation. "Should never" and "should always" count as "must"."""
    found = re.findall(_OBLIGATION, sentence.lower())
    return ["should" if words in ("should", "shouldn't") else "must" for words in found]


def _swaps_two_spellings(first: str, second: str) -> bool:
    """Whether the sentences are opposites with the same tokens: "write ten, not 10" and "write 10, not ten"."""
    first = tokens.lower_first_word(first)
    second = tokens.lower_first_word(second)
    first_words = first.replace(",", " ").split()
    second_words = second.replace(",", " ").split()
    if first_words == second_words or first_words[:1] != second_words[:1]:
        return False
    return sorted(first_words) == sorted(second_words) and tokens.split(first) == tokens.split(second)


def _variants(sentence: str) -> set[tuple[str, ...]]:
    """Return every rewording of the sentence, as tokens."""
    variants = set()
    # The first word may be a name, so it is tried both with its capital and without.
    for spelling in {sentence, tokens.lower_first_word(sentence)}:
        for variant in rewording.rewordings(tokens.split(spelling)):
            variants.add(tuple(map(_unquote, variant)))
    return variants


def _unquote(token: str) -> str:
    """Turn a quoted word into the plain word, unless it would then be taken for grammar, as `in` would."""
    word = tokens.unhide(token)
    return token if word in rewording.GRAMMAR else word

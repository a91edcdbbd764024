"""Rewords an English sentence in the few ways that keep its meaning, so that `duplicates` can compare rules.

Each step takes a sentence's tokens and yields other orders of them. Some of those are nonsense, which does no harm,
since nobody saves a rule that matches them.
"""

from collections.abc import Iterator
from itertools import zip_longest

from sla.store.tokens import COMMA, NOT

Tokens = list[str]

MAX_TOKENS = 60
PREPOSITIONS = {"in", "on", "at", "for", "to", "with", "from", "as", "via"}
# What follows one of these belongs to it: "deploy before migrating to staging" does not deploy to staging.
_CONNECTIVES = {
    *("before", "after", "if", "when", "whenever", "unless", "until", "while", "during", "without"),
    *("under", "over", "inside", "outside", "by", "every", "once", "per", "only", "except"),
}
_PHRASE_STARTS = PREPOSITIONS | _CONNECTIVES
_CLAUSE_BREAKS = {COMMA, NOT, "and", "or", "but", "then", "than", "that", "which", "because", "so"}
GRAMMAR = {*_PHRASE_STARTS, *_CLAUSE_BREAKS, "is", "a"}
PARTICIPLES = {
    **{"kept": "keep", "written": "write", "built": "build", "sent": "send", "made": "make", "held": "hold"},
    **{"taken": "take", "given": "give", "shown": "show", "left": "leave", "thrown": "throw", "hidden": "hide"},
    **{"run": "run", "put": "put", "set": "set", "read": "read", "split": "split", "cut": "cut", "used": "use"},
}


def rewordings(tokens: Tokens) -> set[tuple[str, ...]]:
    """Return the sentence and all its rewordings. Each step also applies to the results of the steps before it."""
    steps = (
        _move_opening_phrase,
        _move_prohibition,
        _make_active,
        _move_subject,
        _drop_repeated_word,
        _make_plural,
        _swap_phrases,
    )
    found = [tokens]
    if len(tokens) <= MAX_TOKENS:
        for step in steps:
            for sentence in found.copy():
                found.extend(step(sentence))
    return {_drop_optional_commas(sentence) for sentence in found}


def _drop_optional_commas(tokens: Tokens) -> tuple[str, ...]:
    """Drop each comma that stands before "not" or before the start of a phrase."""
    kept = []
    for token, following in zip_longest(tokens, tokens[1:]):
        is_optional = token == COMMA and (following == NOT or following in _PHRASE_STARTS)
        if not is_optional:
            kept.append(token)
    return tuple(kept)


def _find_any(tokens: Tokens, wanted: set[str], start: int) -> int:
    """Return the index of the first wanted token from `start` on, or the number of tokens if there is none."""
    for index in range(start, len(tokens)):
        if tokens[index] in wanted:
            return index
    return len(tokens)


def _move_opening_phrase(tokens: Tokens) -> Iterator[Tokens]:
    """Turn "before committing, run the linter" into "run the linter before committing"."""
    if COMMA not in tokens[1:]:
        return
    comma = tokens.index(COMMA, 1)
    opening = tokens[:comma]
    rest = tokens[comma + 1 :]
    is_adverb = len(opening) == 1 and opening[0].endswith("ly")
    if opening[0] not in _PHRASE_STARTS and not is_adverb:
        return
    if rest[:1] == ["we"]:
        rest = rest[1:]
    for clause in (rest, *_move_prohibition(rest)):
        # After a second clause or a condition, the phrase would belong to that alone.
        if {COMMA, "then", "but", "if", "when", "unless", "except"}.isdisjoint(_drop_optional_commas(clause)):
            yield clause + opening
        if COMMA in clause:
            comma = clause.index(COMMA)
            if clause[comma : comma + 2] == [COMMA, NOT]:
                yield clause[:comma] + opening + clause[comma:]


def _move_prohibition(tokens: Tokens) -> Iterator[Tokens]:
    """Turn "don't use Jest, use Vitest" into "use Vitest, not Jest"."""
    if tokens[:1] != [NOT] or tokens.count(COMMA) != 1:
        return
    comma = tokens.index(COMMA)
    forbidden = tokens[1:comma]
    wanted = tokens[comma + 1 :]
    has_same_verb = forbidden[:1] == wanted[:1]
    if has_same_verb:
        yield [*wanted, COMMA, NOT, *forbidden[1:]]


def _make_active(tokens: Tokens) -> Iterator[Tokens]:
    """Turn "billing is called by the gateway" into "the gateway calls billing", and "X is stored" into "store X"."""
    if "is" not in tokens[1:]:
        return
    position = tokens.index("is", 1)
    subject = tokens[:position]
    rest = tokens[position + 1 :]
    negation = []
    if subject[-1] == NOT:
        negation.append(subject.pop())
    elif rest[:1] == [NOT]:
        negation.append(rest.pop(0))
    modal = []
    if subject and subject[-1] in ("can", "may", "will"):
        modal.append(subject.pop())
    if not rest or not _CLAUSE_BREAKS.isdisjoint(set(subject) - {"and", "or"}):
        return
    # "Every test is not run" may mean none, and "do not run every test" means some.
    if negation and ("every" in subject or "all" in subject):
        return
    participle, *tail = rest
    for verb in _base_forms(participle):
        yield [*modal, *negation, verb, *subject, *tail]
        # "Approved by Priya, not Sam" does not turn into "Priya approves it, not Sam".
        if tail[:1] == ["by"] and NOT not in tail:
            end = _find_any(tail, _PHRASE_STARTS | {COMMA}, start=2)
            actor = tail[1:end]
            for form in (verb, _with_s(verb)):
                yield [*actor, *modal, *negation, form, *subject, *tail[end:]]


def _base_forms(participle: str) -> list[str]:
    """Return the verbs that a past participle may come from. For "stored" they are "stor" and "store"."""
    if participle in PARTICIPLES:
        return [PARTICIPLES[participle]]
    if participle.endswith("ied"):
        return [participle[:-3] + "y"]
    if participle.endswith("ed") and len(participle) > 4:
        stem = participle[:-2]
        if stem[-1] == stem[-2]:
            return [stem, stem[:-1]]
        return [stem, stem + "e"]
    return []


def _with_s(word: str) -> str:
    """Return the plural of a noun, or the third person of a verb."""
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    if word.endswith(("s", "x", "ch", "sh")):
        return word + "es"
    return word + "s"


def _move_subject(tokens: Tokens) -> Iterator[Tokens]:
    """Turn "tests must not sleep" into "do not sleep in tests"."""
    if NOT not in tokens[1:]:
        return
    position = tokens.index(NOT, 1)
    subject = tokens[:position]
    action = tokens[position + 1 :]
    if GRAMMAR.isdisjoint(subject) and _CLAUSE_BREAKS.isdisjoint(action):
        yield [NOT, *action, "in", *subject]


def _drop_repeated_word(tokens: Tokens) -> Iterator[Tokens]:
    """Turn "install with pnpm, never with npm" into "install with pnpm, never npm".

    The repeated word is the last preposition before the negation, or the opening verb if there is no preposition.
    """
    if NOT not in tokens[1:-1]:
        return
    position = tokens.index(NOT, 1)
    prepositions = [token for token in tokens[:position] if token in PREPOSITIONS]
    repeated = prepositions[-1] if prepositions else tokens[0]
    if tokens[position + 1] == repeated:
        yield tokens[: position + 1] + tokens[position + 2 :]


def _make_plural(tokens: Tokens) -> Iterator[Tokens]:
    """Turn "never push to a shared branch" into "never push to shared branches".

    The singular and the plural mean the same only in a prohibition.
    """
    if tokens[:1] != [NOT] or "a" not in tokens[:-1]:
        return
    article = tokens.index("a")
    end = _find_any(tokens, GRAMMAR, start=article + 1)
    noun_phrase = tokens[article + 1 : end]
    if len(noun_phrase) in (1, 2):
        *adjectives, noun = noun_phrase
        yield [*tokens[:article], *adjectives, _with_s(noun), *tokens[end:]]


def _swap_phrases(tokens: Tokens) -> Iterator[Tokens]:
    """Turn "test in CI with tox" into "test with tox in CI", and swap the halves of "use A in Go and B in C"."""
    starts = [index for index, token in enumerate(tokens) if token in PREPOSITIONS]
    if len(starts) != 2 or starts[0] == 0:
        return
    first, second = starts
    # Each preposition needs a word after it.
    if second == first + 1 or second == len(tokens) - 1:
        return
    grammar = [token for token in tokens[first:] if token in GRAMMAR and token != "a"]
    if tokens[first] != tokens[second] and len(grammar) == 2:
        yield tokens[:first] + tokens[second:] + tokens[first:second]
    elif grammar == [tokens[first], "and", tokens[first]] and tokens[0] == "use":
        conjunction = tokens.index("and", first)
        yield ["use", *tokens[conjunction + 1 :], "and", *tokens[1:conjunction]]

"""The few ways in which an English sentence can be put differently and still say the same.

Each function takes a sentence's tokens and yields other orders of them. Some of those are nonsense, which does no harm,
since nobody saves a rule that matches them.
"""

from collections.abc import Iterator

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
    """The sentence itself is one of them."""
    found = [tokens]
    if len(tokens) <= MAX_TOKENS:
        for step in (_opening_last, _ban_last, _active, _subject_as_place, _without_echo, _plural, _phrases_swapped):
            found += [other for each in found for other in step(each)]
    return {_without_idle_commas(each) for each in found}


def _without_idle_commas(tokens: Tokens) -> tuple[str, ...]:
    pairs = zip(tokens, [*tokens[1:], ""], strict=False)
    return tuple(token for token, after in pairs if not (token == COMMA and (after == NOT or after in _PHRASE_STARTS)))


def _opening_last(tokens: Tokens) -> Iterator[Tokens]:
    """ "Before committing, run the linter" as "run the linter before committing"."""
    if COMMA not in tokens[1:]:
        return
    comma = tokens.index(COMMA, 1)
    opening, rest = tokens[:comma], tokens[comma + 1 :]
    if opening[0] not in _PHRASE_STARTS and not (len(opening) == 1 and opening[0].endswith("ly")):
        return
    if rest[:1] == ["we"]:
        rest = rest[1:]
    for clause in (rest, *_ban_last(rest)):
        # After a second clause or a condition, the phrase would belong to that alone.
        if {COMMA, "then", "but", "if", "when", "unless", "except"}.isdisjoint(_without_idle_commas(clause)):
            yield clause + opening
        if COMMA in clause and clause[clause.index(COMMA) :][1:2] == [NOT]:
            comma = clause.index(COMMA)
            yield clause[:comma] + opening + clause[comma:]


def _ban_last(tokens: Tokens) -> Iterator[Tokens]:
    """ "Don't use Jest, use Vitest" as "use Vitest, not Jest"."""
    if tokens[:1] == [NOT] and tokens.count(COMMA) == 1:
        comma = tokens.index(COMMA)
        ban, order = tokens[1:comma], tokens[comma + 1 :]
        if ban[:1] == order[:1]:
            yield [*order, COMMA, NOT, *ban[1:]]


def _active(tokens: Tokens) -> Iterator[Tokens]:
    """ "Billing is called by the gateway" as "the gateway calls billing", and "X is stored" as "store X"."""
    if "is" not in tokens[1:]:
        return
    at = tokens.index("is", 1)
    thing, rest, negation = tokens[:at], tokens[at + 1 :], []
    if thing[-1] == NOT:
        thing, negation = thing[:-1], [NOT]
    elif rest[:1] == [NOT]:
        rest, negation = rest[1:], [NOT]
    modal = []
    if thing[-1:] in (["can"], ["may"], ["will"]):
        thing, modal = thing[:-1], thing[-1:]
    if not rest or not _CLAUSE_BREAKS.isdisjoint(set(thing) - {"and", "or"}):
        return
    participle, tail = rest[0], rest[1:]
    # "Every test is not run" may mean none, and "do not run every test" means some.
    if negation and not {"every", "all"}.isdisjoint(thing):
        return
    for verb in _verbs_of(participle):
        yield [*modal, *negation, verb, *thing, *tail]
        if tail[:1] == ["by"]:
            end = next((n for n in range(2, len(tail)) if tail[n] in _PHRASE_STARTS or tail[n] == COMMA), len(tail))
            # "Approved by Priya, not Sam" does not turn into "Priya approves it, not Sam".
            if NOT not in tail:
                for form in (verb, _with_s(verb)):
                    yield [*tail[1:end], *modal, *negation, form, *thing, *tail[end:]]


def _verbs_of(participle: str) -> list[str]:
    if participle in PARTICIPLES:
        return [PARTICIPLES[participle]]
    if participle.endswith("ied"):
        return [participle[:-3] + "y"]
    if participle.endswith("ed") and len(participle) > 4:
        stem = participle[:-2]
        return [stem, stem[:-1] if stem[-1] == stem[-2] else stem + "e"]
    return []


def _with_s(word: str) -> str:
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def _subject_as_place(tokens: Tokens) -> Iterator[Tokens]:
    """ "Tests must not sleep" as "do not sleep in tests"."""
    if NOT in tokens[1:]:
        at = tokens.index(NOT, 1)
        if GRAMMAR.isdisjoint(tokens[:at]) and _CLAUSE_BREAKS.isdisjoint(tokens[at + 1 :]):
            yield [*tokens[at:], "in", *tokens[:at]]


def _without_echo(tokens: Tokens) -> Iterator[Tokens]:
    """ "Install with pnpm, never with npm" as "install with pnpm, never npm"."""
    if NOT in tokens[1:-1]:
        at = tokens.index(NOT, 1)
        prepositions = [token for token in tokens[:at] if token in PREPOSITIONS]
        if tokens[at + 1] == (prepositions or tokens[:1])[-1]:
            yield tokens[: at + 1] + tokens[at + 2 :]


def _plural(tokens: Tokens) -> Iterator[Tokens]:
    """ "Never push to a shared branch" as "never push to shared branches". Only in a ban do one and many agree."""
    if tokens[:1] == [NOT] and "a" in tokens[:-1]:
        at = tokens.index("a")
        end = next((n for n in range(at + 1, len(tokens)) if tokens[n] in GRAMMAR), len(tokens))
        if 0 < end - at - 1 <= 2:
            yield [*tokens[:at], *tokens[at + 1 : end - 1], _with_s(tokens[end - 1]), *tokens[end:]]


def _phrases_swapped(tokens: Tokens) -> Iterator[Tokens]:
    """ "Test in CI with tox" as "test with tox in CI", and "use A in Go and B in C" as "use B in C and A in Go"."""
    starts = [n for n, token in enumerate(tokens) if token in PREPOSITIONS]
    if len(starts) != 2 or starts[0] == 0:
        return
    first, second = starts
    if not 1 < second - first < len(tokens) - first - 1:
        return
    grammar = [token for token in tokens[first:] if token in GRAMMAR and token != "a"]
    if tokens[first] != tokens[second] and len(grammar) == 2:
        yield tokens[:first] + tokens[second:] + tokens[first:second]
    elif grammar == [tokens[first], "and", tokens[first]] and tokens[0] == "use":
        conjunction = tokens.index("and", first)
        yield ["use", *tokens[conjunction + 1 :], "and", *tokens[1:conjunction]]

"""Tells whether two sentences state the same rule in nearly the same words.

A wrong merge loses a correction, and a missed one only costs a file. So the words that carry meaning must be the same,
the same things must be negated, and no two things may have traded places.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile

from sla.core import ids
from sla.memory.words import uninflected

NOT, BREAK = "<not>", "<break>"
_SPELLINGS = [
    (r"\b(?:i(?: want|'d like| would like) you to|(?:don'?t|do not|never) forget to|let'?s|thank(?:s| you))\b", ""),
    (r"\b(?:in|for) this (?:repo(?:sitory)?|project|codebase)\b", ""),
    (r"\bcan'?t\b|\bcannot\b", "can not"),
    (r"\bwon'?t\b", "will not"),
    (r"\b(do|does|is|are|must|should|need|was|were|did|could|would|has|have)n'?t\b", r"\1 not"),
    (r"\bnot (always|all|every|only|just|necessarily)\b", r"not_\1"),
    (r"(\b(?:not|never)\b[^,.;]*?) (?:every|all|each)\b", r"\1 not_all"),
    (r"\bnot (have|need|required) to\b|\b(?:need not|no need to)\b", "optionally"),
    (r"^instead of ([^,]+?) use\b", r"not \1, use"),
    (r"\b(?:instead of|rather than|as opposed to|(?:and|but) (?:not|never))\b", ", not"),
    (r"\b(?:no longer|never(?: ever)?|avoid(?:ing)?|neither|no(?![-\w]))(?![-\w])", "not"),
    (r"\bnor\b", "or"),
    (r"\b(?:is|are|be|being|always) used\b", "use"),
    (r"\b(?:make sure|be sure|remember|ensure|note(?= that))(?: to| that)?\b", ""),
    (r"\b(?:from now on|going forward|at all times)\b", ""),
    (r"\b(?:ha(?:ve|s)|needs?|ought) to\b|'(?:s|re|ve|ll)\b", ""),
    (r"\b[io]nto\b", "to"),
    (r"\btwice\b", "2 times"),
    (r"\ba (hundred|thousand)\b", r"1 \1"),
    (r"\b(hundred|thousand) and\b", r"\1"),
    (r"(?<![\w.])(\d+)([kmgt]b|ms|px)\b", r"\1 \2"),
    (r"\bprior to\b", "before"),
    (r"\b(?:below|(?:less|fewer) than)\b", "under"),
    (r"\b(?:above|more than)\b", "over"),
    (r"\bwhenever\b", "when"),
    (r"\bpr(s?)\b", r"pull request\1"),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r" ?(?:%|\bper ?cent\b)", " percent"),
    (r"(?<=\d)-(?=[a-z]{3})", " "),
]
_ABBREVIATIONS = {
    **{"repo": "repository", "db": "database", "deps": "dependency", "prod": "production", "dir": "directory"},
    **{"config": "configuration", "env": "environment", "docs": "documentation", "chars": "character"},
}
_NUMBERS = dict(enumerate("zero one two three four five six seven eight nine ten eleven twelve thirteen".split()))  # noqa: SIM905
_NUMBERS |= dict(enumerate(("fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"), 14))
_NUMBERS |= {
    10 * n: word
    for n, word in enumerate(("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), 2)
}
_VALUES = {word: number for number, word in _NUMBERS.items()}
# These may be missing from one sentence. Where both have one, it must govern the same word.
_LINKS = {"in", "on", "at", "for", "to", "with", "of", "as", "via", "through"}
# These must be in both sentences, and govern the same word.
_RELATIONS = {
    "before",
    "after",
    "from",
    "by",
    "only",
    "over",
    "under",
    "than",
    "without",
    "unless",
    "if",
    "until",
    "when",
}
_FILLER = {
    *("a", "an", "the", "always", "please", "must", "should", "shall", "will", "do", "does", "is", "are", "be", "we"),
    *("i", "you", "our", "your", "my", "it", "its", "that", "this", "these", "all", "each", "every", "any", "and"),
    *("by", "actually", "simply"),
    *("use", "uses", "using", "just", "here", "really", "also", "ever", "instead", "get", "gets", NOT, BREAK),
}
_PASSIVE = re.compile(
    r"^([^,.;]+?)((?: (?:must|should|can|not|never|always))* (?:is|are|be)(?: not| never)? \w+) by ([^,.;]+)(?=\.?$)"
)
_LITERAL = re.compile(r"""`([^`\n]+)`|"([^"\n]{1,40})"|(?<!\w)'([^'\s]{1,20})'(?!\w)""")
_PERSONS = ({"i", "my"}, {"you", "your"})
_OTHER_NEGATIONS = {"nicht", "kein", "nie", "ne", "pas", "jamais", "non", "nunca", "niet", "inte", "ikke"}
# The last letter is no plural.
_PROTOCOLS = {"https", "ftps", "ldaps", "imaps", "smtps", "amqps", "mqtts"}
_AS_WRITTEN = _FILLER | _LINKS | _RELATIONS | _PROTOCOLS


def _protected(word: str) -> str:
    is_at_risk = word.casefold() in _FILLER | _LINKS or not re.search(r"\w", word)
    return f"literal_{word.encode().hex()}" if is_at_risk else word


def _tokens(text: str) -> list[str]:
    # In code or in quotes, a word is never filler and a comma is never punctuation.
    text = _LITERAL.sub(lambda match: " ".join(map(_protected, match[match.lastindex or 0].split())), text)
    # Flags and single letters keep their case: `-f` is not `-F`, and service A is no article.
    kept = r"((?<!\w)--?\w[\w-]*|(?<=\w )[A-HJ-Z]\b)"
    text = "".join(part if n % 2 else part.casefold() for n, part in enumerate(re.split(kept, text.replace("’", "'"))))
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    tokens: list[str] = []
    for word in re.sub(r"[,;:.!?]+(?=[\s`\"')*]|$)|[()—，。；！、]| - ", " , ", text).split():
        word = (
            word.strip("`\"'“”‘")
            if re.fullmatch(r"\W*", word)
            else re.sub(r"^\*\*(?=\w)|(?<=\w)\*\*$", "", word.strip("`\"'“”‘"))
        )
        for part in word.split("-") if re.fullmatch(r"[a-z]+(?:-[a-z]+)+", word) else [word] * bool(word):
            _push(tokens, {",": BREAK, "not": NOT}.get(part, part))
    return tokens


def _push(tokens: list[str], word: str) -> None:
    previous = int(tokens[-1]) if tokens and tokens[-1].isdecimal() and len(tokens[-1]) < 7 else None
    if previous and word in ("hundred", "thousand"):
        tokens[-1] = str(previous * (100 if word == "hundred" else 1000))
    elif (
        previous
        and previous >= 20
        and previous % 10 == 0
        and 0 < _VALUES.get(word, 0) < (10 if previous % 100 else 100)
    ):
        tokens[-1] = str(previous + _VALUES[word])
    elif word in _VALUES:
        tokens.append(str(_VALUES[word]))
    elif word in _AS_WRITTEN or not (word.isascii() and word.isalpha() and word.islower()):
        tokens.append(word)
    else:
        tokens.append(uninflected(_ABBREVIATIONS.get(word, word)))


def _means(token: str) -> bool:
    return token not in _FILLER and token not in _LINKS


@dataclass
class _Statement:
    tokens: list[str]

    @property
    def content(self) -> set[str]:
        # At the end of a clause, "on" is a state and no link.
        states = {token for token, after in zip(self.tokens, [*self.tokens[1:], BREAK], strict=False) if after == BREAK}
        return set(filter(_means, self.tokens)) | (states & {"on", "in"})

    def phrase(self, position: int) -> list[int]:
        """Where the words are that the token at this position governs."""
        clause = takewhile(lambda n: self.tokens[n] not in (BREAK, NOT), range(position + 1, len(self.tokens)))
        found: list[int] = []
        for n in clause:
            if found and self.tokens[n] in _LINKS | _RELATIONS:
                break
            found += [n] * _means(self.tokens[n])
        return found

    def governed_by(self, word: str) -> list[list[str]]:
        return [[self.tokens[n] for n in self.phrase(at)] for at, token in enumerate(self.tokens) if token == word]

    def neighbours(self) -> set[tuple[str, str, str]]:
        """Each word that carries meaning, the kind of gap after it, and the next such word."""
        places = [n for n, token in enumerate(self.tokens) if _means(token)]
        found = set()
        for start, end in pairwise(places):
            gap = set(self.tokens[start + 1 : end])
            kind = (
                NOT
                if NOT in gap
                else "link"
                if gap & _LINKS
                else "is"
                if gap & {"is", "are", "be"}
                else BREAK * (BREAK in gap)
            )
            found.add((self.tokens[start], kind, self.tokens[end]))
        return found

    def parts(self) -> tuple[list[str], list[str]] | None:
        """The rest and the negated phrases, if those are clauses of their own and so free to move."""
        negated: set[int] = set()
        for at in (n for n, token in enumerate(self.tokens) if token == NOT):
            if any(map(_means, takewhile(BREAK.__ne__, reversed(self.tokens[:at])))):
                return None
            negated.update(range(at, max([at, *self.phrase(at)]) + 1))
        rest = [token for n, token in enumerate(self.tokens) if n not in negated]
        return rest, [self.tokens[n] for n in sorted(negated)]


@lru_cache(maxsize=16_384)  # An import asks for each key several times.
def key(text: str) -> str:
    """Equal for every pair that `is_same` accepts, so it finds the candidates."""
    return ids.digest(" ".join(sorted(_Statement(_tokens(text[:6_000])).content)), 12)


def is_same(first: str, second: str) -> bool:
    if _differ_in_spelling(first, second):
        return False
    pairs = dict.fromkeys([(first, second), (_active(first), second), (first, _active(second))])
    return any(_is_same(_Statement(_tokens(a)), _Statement(_tokens(b))) for a, b in pairs)


def _differ_in_spelling(first: str, second: str) -> bool:
    """Where both give code, or both give a name its capitals, every character counts."""
    code = [{"".join(groups) for groups in _LITERAL.findall(text)} for text in (first, second)]
    if all(code) and not (code[0] <= code[1] or code[1] <= code[0]):
        return True
    names = [
        {word.casefold(): word for word in re.findall(r"\w+", text) if not word.islower()} for text in (first, second)
    ]
    return any(
        word != names[1].get(folded, word) for folded, word in names[0].items() if folded not in ("not", "never")
    )


def _active(text: str) -> str:
    """ "B is called by A" as "A is called B", which is near enough to "A calls B"."""
    return _PASSIVE.sub(r"\3\2 \1", text) if len(text) < 300 else text


def _is_same(a: _Statement, b: _Statement) -> bool:
    if a.tokens == b.tokens:
        return True
    if a.tokens.count("by") != b.tokens.count("by"):
        return False
    if a.content != b.content or not a.content or not _agree(a.governed_by(NOT), b.governed_by(NOT)):
        return False
    for word in (_LINKS | _RELATIONS) & set(a.tokens) & set(b.tokens):
        ours, theirs = a.governed_by(word), b.governed_by(word)
        if not (_agree(ours, theirs) or (word in _LINKS and len(ours) != len(theirs))):
            return False
    if _differ_in_roles(a, b):
        return False
    parts_a, parts_b = a.parts(), b.parts()
    pairs = zip(parts_a, parts_b, strict=True) if parts_a and parts_b else [(a.tokens, b.tokens)]
    return not any(_traded_places(ours, theirs) for ours, theirs in pairs)


def _differ_in_roles(a: _Statement, b: _Statement) -> bool:
    ours, theirs = set(a.tokens), set(b.tokens)
    persons = [[bool(words & tokens) for words in _PERSONS] for tokens in (ours, theirs)]
    if any(persons[0]) and any(persons[1]) and persons[0] != persons[1]:
        return True
    # A negated phrase may run on in a passive sentence, but not over what the other sentence asks for.
    for one, other in ((a, b), (b, a)):
        negated = [{word for phrase in each.governed_by(NOT) for word in phrase} for each in (one, other)]
        if (negated[0] - negated[1]) & {word for phrase in other.governed_by("use") for word in phrase}:
            return True
    # In another language nothing here knows which words may move.
    if ours & _OTHER_NEGATIONS or not all(token.isascii() for token in ours):
        return list(filter(_means, a.tokens)) != list(filter(_means, b.tokens))
    # One link may stand in for another, if it governs the same words.
    swapped = [
        [phrase for link in (x - y) & _LINKS for phrase in one.governed_by(link)]
        for one, x, y in ((a, ours, theirs), (b, theirs, ours))
    ]
    if all(swapped) and not any(_agree([x], [y]) for x in swapped[0] for y in swapped[1]):
        return True
    turned = {(second, gap, first) for first, gap, second in b.neighbours() - a.neighbours()}
    return bool(turned & (a.neighbours() - b.neighbours()))


def _agree(ours: list[list[str]], theirs: list[list[str]]) -> bool:
    """The phrases pair up. One may run on where the other stops, as in a passive sentence."""
    pairs = zip(sorted(ours), sorted(theirs), strict=False)
    return len(ours) == len(theirs) and all(a[: len(b)] == b[: len(a)] and bool(a) == bool(b) for a, b in pairs)


def _traded_places(ours: list[str], theirs: list[str]) -> bool:
    """Whether three tokens stand in reverse order. Moving a phrase never does that; "A calls B" to "B calls A" does."""
    ours, theirs = ([t for t in tokens if t not in ("the", "always", BREAK)] for tokens in (ours, theirs))
    counts = Counter(ours), Counter(theirs)
    places: dict[str, list[int]] = {}
    for position, token in enumerate(theirs):
        places.setdefault(token, []).append(position)
    highest = second = -1
    for position in (places[token].pop(0) for token in ours if counts[0][token] == counts[1][token]):
        if position < second:
            return True
        highest, second = (position, second) if position > highest else (highest, position)
    return False

"""Cuts a rule into sentences and words, with one spelling for each negation and number.

Every other word stays exactly as it was written, since its case, its ending or a hyphen may be the point of the rule.
"""

import re

NOT = "not"
COMMA = ","
LITERAL = re.compile(r"""(?s)```.+?```|`[^`\n]+`|"[^"\n]{1,80}"|“[^”\n]{1,80}”|(?<!\w)'[^'\n]{1,40}'(?!\w)""")

# A sentence keeps its meaning without these at its start or its end.
_OPENERS = re.compile(
    r"^(?:(?:please|(?:actually|again|as i said|like i said),|from now on|going forward|note that|let's|we"
    r"|you(?= must| should)|(?:make sure|be sure|remember|(?:don't|do not|never) forget) to"
    r"|(?:make sure|ensure|remember) that|make sure(?: you)?"
    r"|i(?: want|'d like| would like) you to|in this (?:repo|repository|project)),? )+",
    re.IGNORECASE,
)
_CLOSERS = re.compile(r"(?:,? (?:please|from now on|going forward|in this (?:repo|repository|project))|, thanks)$")
_SPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in (
        (r"\b(?:NEVER|ALWAYS|MUST|DO NOT|DON'T)\b(?= \w)", lambda match: match[0].lower()),
        (r"\b(do|does|must|should) NOT\b", r"\1 not"),
        (r"\bcan'?t\b|\bcannot\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"\b(do|does|is|are|must|should)n'?t\b", r"\1 not"),
        (r"\b(?:do|does) not\b", "not"),
        (r"\b(?:never|not) ever\b", "never"),
        (r"(?<!not )(?<!never )\b(?:have|has|needs?) to\b", "must"),
        (r"^instead of ([^,]+), (.+)$", r"\2, not \1"),
        (r",? (?:instead of|rather than|(?:and|but) not) ", ", not "),
        (r",? (?:and|but) never ", ", never "),
        (r"\b(?:less|fewer) than\b", "under"),
        (r"\bmore than\b", "over"),
        (r"\btwice\b", "2 times"),
        (r"(?<![\w.,])\d{1,3}(?:,\d{3})+(?![\w,])", lambda match: match[0].replace(",", "")),
        (r"(?<!\S)(\d+)([KMGT]B|ms)\b", r"\1 \2"),
        (r"(?<=\d) ?%", " percent"),
        (r"(?<!\S)PR(s?)(?![^\s,])", r"pull request\1"),
        # Only a verb can follow an opening "never", so this is "force-push" and not `docker-compose`.
        (r"^(not|never) ([a-z]+)-([a-z]+)(?!\S)", r"\1 \2 \3"),
    )
]
_SYNONYMS = {"never": NOT, "an": "a", "each": "every", "are": "is", "be": "is", "below": "under", "above": "over"}
_OPTIONAL = {"the", "always", "must", "should"}

_BELOW_TWENTY = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBERS = {word: value for value, word in enumerate(_BELOW_TWENTY)}
_NUMBERS |= {word: 10 * value for value, word in enumerate(_TENS, 2)}
_NUMBERS |= {f"{tens}-{unit}": _NUMBERS[tens] + _NUMBERS[unit] for tens in _TENS for unit in _BELOW_TWENTY[1:10]}
_MAGNITUDES = {"hundred": "00", "thousand": "000"}

# A quoted word is hidden from every pattern by writing it in hexadecimal, between two of these private characters.
_HIDDEN = "\ue000"


def sentences(text: str) -> list[str]:
    """Split a text into sentences. Code and quotations are hidden, so they are not taken for grammar or punctuation."""
    text = LITERAL.sub(_hide, text.replace("’", "'"))
    text = " ".join(text.split())
    text = re.sub(r"(?<!\S)\*\*(\w[^*]*)\*\*", r"\1", text)  # Drop the marks of bold type.
    text = re.sub(r"(?<=[^\s.])[.!。！]$", "", text)  # Drop the final full stop.
    text = re.sub(r"; (?=never |not )|，", ", ", text)
    return [sentence for sentence in re.split(r"(?<=[^\s.])[.;] |。", text) if sentence]


def _hide(literal: re.Match[str]) -> str:
    words = literal[0][1:-1].split(" ")
    return " ".join(_HIDDEN + word.encode(errors="replace").hex() + _HIDDEN for word in words)


def unhide(token: str) -> str:
    """Restore the quoted words that `sentences` has hidden, without their quote marks."""
    return re.sub(f"{_HIDDEN}((?:[0-9a-f]{{2}})*){_HIDDEN}", _decode_hidden, token)


def _decode_hidden(hidden: re.Match[str]) -> str:
    return bytes.fromhex(hidden[1]).decode(errors="replace")


def strip_filler(sentence: str) -> str:
    """Remove phrases such as "please" and "from now on" from both ends of a sentence."""
    return _CLOSERS.sub("", _OPENERS.sub("", sentence))


def lower_first_word(sentence: str) -> str:
    """Put an ordinary first word such as "Use" in lower case. Words such as "SELECT" and "GitHub" stay as they are."""
    first = sentence.partition(" ")[0]
    if first[1:].islower() or first == "A":
        return sentence[0].lower() + sentence[1:]
    return sentence


def split(sentence: str) -> list[str]:
    """Split a sentence into words and commas. Synonyms and numbers get one spelling, and optional words are dropped."""
    for pattern, spelling in _SPELLINGS:
        sentence = pattern.sub(spelling, sentence)
    written = re.sub(r",(?= |$)", " ,", sentence).split()
    tokens: list[str] = []
    for word, following in zip(written, [*written[1:], COMMA], strict=False):
        previous = tokens[-1] if tokens else ""
        # An optional word matters at the end of a clause, as in "set restart to always", and in "not always".
        ends_clause = following == COMMA
        is_negated = previous == NOT and word != "the"
        if word in _OPTIONAL and not ends_clause and not is_negated:
            continue
        if word in _MAGNITUDES and previous.isdecimal():
            tokens[-1] += _MAGNITUDES[word]
        elif word in _NUMBERS:
            tokens.append(str(_NUMBERS[word]))
        else:
            tokens.append(_SYNONYMS.get(word, word))
    return tokens

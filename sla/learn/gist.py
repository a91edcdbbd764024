"""Reduces a sentence to the words that carry its meaning, so that a model's tidy wording matches the user's.

Only known filler words are dropped, so an unknown word or language can never make two different sentences match.
"""

import re

from sla.learn.passages import ALL_PROJECTS, CHATTER, CORRECTION, FROM_NOW_ON
from sla.runtime.words import uninflected
from sla.store import duplicates

NOT = "not"

# "No" is an interjection in "no, use tabs" and "no we use tabs", but not in "no tabs".
_OPENING = re.compile(
    rf"(?i)^(?:(?:{CORRECTION}|{CHATTER})[,.:!]+ |no (?=we |i |the |use |always |never )|(?:{CHATTER}|actually) "
    r"|(?:make sure|be sure|(?:don'?t|do not) forget) (?:to|you) |i(?: want|'d like| would like| need) you to |to "
    r"|you (?=should|must))+"
)
_WHEN_AND_WHERE = re.compile(rf"(?i)(?:\b{ALL_PROJECTS}\b|\b{FROM_NOW_ON}\b|以后)[,:]?")
_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), spelling)
    for pattern, spelling in (
        (r"\b(?:do|does|is|are|must|should)n'?t\b|\b(?:do|does) not\b", NOT),
        (r"\b(?:never|avoid|no more|no longer|instead of|rather than)\b|^no\b|^(?:stop|quit)(?= \w+ing\b)", NOT),
        (r"\bthe user's\b", "my"),
        (r"^(?:i|the user)(?: really)? (?=(?:always |not )?(?:prefer|use|like|want)s?\b)", ""),
        (r"\bthe user\b", "me"),
        (r"^we(?:'re| are) (?:on|using) |^we ", ""),
        (r"\b(before|after) you\b", r"\1"),
        (r"\bgo(?:es)? through\b", "with"),
        (r"^be more\b", "be"),
        (r"\b(of|before|after) (?:every|each)\b", r"\1"),
        (r"\bdocs\b", "documentation"),
        (r"(?<=\w\w)is(e|es|ing)\b", r"iz\1"),
        (r" (?:with me|here|now|instead|thanks)\W*$", ""),
    )
]
_FILLER_WORDS = {
    *("a", "an", "the", "my", "our", "your", "is", "are", "be", "use", "uses", "using"),
    *("always", "ever", "must", "should", "please"),
    *("bitte", "mir", "jetzt", "ahora", "maintenant", "пожалуйста"),
}


def of(sentence: str) -> list[str]:
    """The sentence's meaningful words, in order and in a normal form."""
    sentence = bare(sentence)
    for pattern, spelling in _SPELLINGS:
        sentence = pattern.sub(spelling, sentence)
    gist: list[str] = []
    for written in sentence.split():
        word = written.strip("`\"'“”,;:!。，").removesuffix(".").strip("`\"'“”") or written
        if not word.startswith("-"):
            word = word.casefold()
        # After "not", the word "always" stays, because "not always" does not mean "never".
        if word in _FILLER_WORDS and not (word == "always" and gist[-1:] == [NOT]):
            continue
        # A past tense keeps its ending, because a report of what someone did is not an order to do it.
        if word.isalpha() and not word.endswith("ed"):
            word = uninflected(word)
        gist.append(word)
    return gist


def bare(sentence: str) -> str:
    """The sentence without interjections, and without phrases such as "from now on" or "in all projects"."""
    sentence = " ".join(_WHEN_AND_WHERE.sub("", sentence.replace("’", "'")).split())
    return _OPENING.sub("", sentence).strip(" ,.!")


def is_same(said: str, rule: str) -> bool:
    """Whether the rule says the same as the user's sentence."""
    if duplicates.is_same(bare(said), bare(rule)):
        return True
    said_words = of(said)
    rule_words = of(rule)
    if not said_words or not rule_words:
        return False
    if said_words == rule_words:
        return True
    # "Dates are ISO 8601" may be saved as "Use ISO 8601 for dates".
    purpose = re.fullmatch(r"(?i)(?:always )?use (.+) for (.+)", bare(rule))
    if purpose and re.search(r"(?i) (?:is|are) ", said) and said_words == of(purpose[2]) + of(purpose[1]):
        return NOT not in said_words
    # German and Dutch write a rule with its verb last, as an infinitive.
    return said_words[1:] == rule_words[:-1] and rule_words[-1] in (said_words[0] + "en", said_words[0] + "n")

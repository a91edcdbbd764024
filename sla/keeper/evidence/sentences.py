"""Reads whether a fact claims that a thing is in the project, or only names it."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import cached_property

from sla.store.facts import Fact

_MAX_CHARACTERS = 8_000
_QUOTED = re.compile(r"`+([^`]+)`+")
_BULLET = r"(?:[-*+]|\d+[.)]) "
_BREAK = re.compile(r"[;—–]|: | - |\bbut\b|,? so |, (?=(?:use|run|call|always|go|put|prefer|which|it)\b)|because")
_NEGATION = re.compile(
    r"\b(?:never|not|no|nor|cannot|dont|avoid\w*|stop|without|forbid\w*|ban|reject|delete|remove|drop|ignore"
    r"|instead of|rather than|in place of|unlike|over(?= *$))\b|n['’]t\b"
)
_DOUBLE_NEGATION = re.compile(
    r"(?:never|not|n['’]t) (?:forget|skip)\b|(?:never|not|n['’]t|no)\b.*\b(?:without|except|outside|other than)\b"
)
_LEAVE_ALONE = re.compile(r"(?:never|not|n['’]t) (?:\w+[ -])?(?:edit|modify|touch|change)\b")
_REJECTED_AFTER = re.compile(
    r"\b(?:must|should|does|do|is|are|may)(?: not| never|n['’]t) (?:be|exist|used|allowed|work|supported|wanted)"
    r"|\b(?:is|are) (?:\w+ly |now )?(?:banned|forbidden|prohibited|deprecated|obsolete|gone|dead|absent|missing|wrong"
    r"|broken|retired|off.limits|taken|blocked|reserved|a (?:bad|mistake|trap))|^\W*(?:breaks|fails|corrupts)\b"
)
_PAST = re.compile(
    r"\b(?:was|were|had|used to|formerly|previously|originally|no longer|any ?more|ha(?:s|ve) been|replace[sd]"
    r"|supersede[sd]|(?:we|i|they|got|is|are|has|have) (?:removed|deleted|dropped|renamed|retired|tried|lost)"
    r"|(?:moved|migrated|switched|renamed|changed|went|moving|migrating|switching) (?:\S+ ){0,3}(?:from|off|away|to)"
    r"|the past|became|broke|caused|happened)\b|^(?:removed|deleted|dropped|renamed|moved) (?:the )?[`_]|→|->"
)
_EXAMPLE = re.compile(
    r"\b(?:e\.g|eg|for (?:example|instance)|such as|like|say|examples?|as in|named|pattern|format|convention)\b|^name\b"
)
_PLANNED = re.compile(
    r"\b(?:will|would|might|plan(?:s|ned|ning)? (?:to|is|for)|planned|going to|todo|to be|yet|propos\w+|eventually"
    r"|optional(?:ly)?|if (?:present|needed|missing|there|it exists|you need)|if \S+ exists|being (?:written|built))\b"
)
_MADE = re.compile(
    r"\b(?:creat\w+|adding|generat\w+|writes|written|emits?|produce[sd]?|outputs?"
    r"|ends? up|downloaded|cached|git-?ignored"
    r"|untracked|uncommitted|add an?|copy|rename|scaffold\w*|at (?:runtime|build time)|built (?:in)?to)\b"
)
_ELSEWHERE = re.compile(
    r"\b(?:in|of|from|see|to|at) (?:the |our |their |my |a )?(?!(?:the|this|our|a|each|every|any|same|whole|git) )"
    r"[\w`./-]+ (?:repo|repository|codebase|project|checkout|fork)\b(?! root)"
    r"|\b(?:other|another|separate|sibling|different) (?:repo|repository|project)|\brepo(?:sitory)? `"
    r"|^the (?!whole|git)\S+ (?:repo|repository)\b|\bupstream\b|\b(?:pr|pull request) #?\d|\bunmerged\b"
    r"|\b(?:on|in|the) (?!(?:main|master|any|every|each|your|a|the|this|current) )\S+ (?:branch|worktree)\b"
    r"|\bon (?:a |my )?(?:\w+ )?branch\b|\b(?:branch|tag) `|\bv?\d+\.x\b|\b(?:from|in) (?:the )?(?:git )?history\b"
    r"|\b(?:on|in|inside) (?:the|my|each) (?:\w+ )?(?:container|image|bucket|vm|laptop|machine|wiki)\b"
    r"|\bon (?:the )?(?:\w+ )?(?:server|host|box)\b|\bgit(?:hub|lab)\.com/"
    r"|\bon `?(?:feat|feature|fix|bugfix|hotfix|release|origin|wip)/"
    r"|^(?:in|on) `?[\w-]+/[\w.-]+`?,? (?:run|use|the|we)\b"
    r"|\bin `?[a-z]+(?:-[a-z]+)+`?,? (?:under|at)\b"
)
# The cues above are English, so a sentence in another language cannot be read.
_FOREIGN = re.compile(
    r"[^\W\x00-\u024f]{2}|\b(?:und|nicht|nie|niemals|keine?|der|das|ist|les|jamais|pas|est|dans|nunca|los|las|una|está"
    r"|não|para|il|mai|niet|nooit|het|inte|aldrig|nigdy)\b"
)


class Stance(Enum):
    CLAIM = "says that it is there"
    PROTECTS = "forbids changing it"
    UNSURE = "may not mean that it is there"
    NONE = "forbids it, recalls it or gives it as an example"


class Sentence:
    """`lead` introduces the list or code block that it is in. `prose` is the text, with names and code blanked."""

    def __init__(self, text: str, lead: str = "", *, is_aside: bool = False) -> None:
        self.text = text
        self.is_aside = is_aside
        self.is_elsewhere = False
        self.quoted = [match.span(1) for match in _QUOTED.finditer(text)]
        self.prose = _blanked(text)
        self._lead = _blanked(lead).rstrip(":. ") + " " if lead else ""

    def is_quoted(self, position: int) -> bool:
        return any(start <= position < end for start, end in self.quoted)

    @cached_property
    def is_foreign(self) -> bool:
        return bool(_FOREIGN.search(self.prose))

    @cached_property
    def is_past(self) -> bool:
        return bool(_PAST.search(self._lead + self.prose))

    def before(self, position: int) -> str:
        """The clause up to here, without the opening of a quotation."""
        return _BREAK.split(self._lead + self.prose[:position])[-1].rstrip("`_ ")

    def stance(self, start: int, end: int) -> Stance:
        before, after = self.before(start), _BREAK.split(self.prose[end:])[0]
        opening = self._lead + self.prose[:start]
        if self.is_past or _EXAMPLE.search(opening) or _REJECTED_AFTER.search(after):
            return Stance.NONE
        if re.search(r"\b(?:old|former|obsolete|deprecated|removed|deleted)$", before):
            return Stance.NONE
        if _NEGATION.search(before) and not _DOUBLE_NEGATION.search(before):
            is_protected = _LEAVE_ALONE.search(before) and not (self.is_aside or self.is_elsewhere)
            return Stance.PROTECTS if is_protected else Stance.NONE
        is_unsure = self.is_aside or self.is_elsewhere or self.is_foreign or _PLANNED.search(self._lead + self.prose)
        return Stance.UNSURE if is_unsure or before.endswith(("'s", "’s")) else Stance.CLAIM

    def tells_of_making(self, position: int) -> bool:
        # In "seed.py creates the tables" the file is the maker.
        after = re.sub(r"\b(?:creates|generates|writes|emits|produces|outputs)\b", "", self.prose[position:])
        return bool(_MADE.search(self._lead + self.prose[:position] + after))


def sentences_of(fact: Fact) -> list[Sentence]:
    # A Why tells what once happened, so nothing in it is taken as a claim.
    found = [*_split(fact.text), *_split(fact.how), *_split(fact.why, is_aside=True)]
    is_elsewhere = bool(_ELSEWHERE.search(fact.title.lower()))
    for sentence in found:
        # What follows "In the iOS repository" is about that one too.
        is_elsewhere = sentence.is_elsewhere = is_elsewhere or bool(_ELSEWHERE.search(sentence.text.lower()))
    return found


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _split(text: str, *, is_aside: bool = False) -> Iterator[Sentence]:
    lead = ""
    for n, block in enumerate(re.split(r"(?m)^[ \t]*(?:```|~~~).*$", text[:_MAX_CHARACTERS])):
        if n % 2:
            lines = [line.partition("#")[0].strip().removeprefix("$ ") for line in block.splitlines()]
            yield from (Sentence(f"`{line}`", lead, is_aside=is_aside) for line in lines if line)
            continue
        for item in filter(None, map(str.strip, re.split(rf"\n\s*\n|\n(?=\s*(?:{_BULLET}|[#|]))", block))):
            bullet = re.match(_BULLET, item)
            words = " ".join(item[bullet.end() if bullet else 0 :].split())
            for each in re.split(r"(?<=[^.\s][.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.) |(?<=。)", words):
                yield Sentence(each, lead if bullet else "", is_aside=is_aside)
                lead = lead if bullet else each


def _blanked(text: str) -> str:
    """In lower case and at the same length. `never.py` is then no cue, and a cue in Markdown's bold still is."""
    code = r"`[^`]*`|(?<!\S)(?!\(?e\.g\.)[^\s`]*\w[/_.:]\w[\w/.:-]*(?<![.:])"
    blank = re.sub(code, lambda match: "_" * len(match[0]), text).replace("*", " ")
    return "".join(character.lower()[0] for character in blank)

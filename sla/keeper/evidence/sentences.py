"""Splits a fact into sentences, and tells from cue words whether one claims that a name exists or only mentions it."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import cached_property

from sla.store.facts import Fact

_MAX_CHARACTERS = 8_000
_QUOTED = re.compile(r"`+([^`]+)`+")
_BULLET = r"(?:[-*+]|\d+[.)]) "
_FENCE = re.compile(r"(?m)^[ \t]*(?:```|~~~).*$")
_PARAGRAPH_BREAK = re.compile(rf"\n\s*\n|\n(?=\s*(?:{_BULLET}|[#|]))")
_SENTENCE_BREAK = re.compile(r"(?<=[^.\s][.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.) |(?<=。)")
_CLAUSE_BREAK = re.compile(
    r"[;—–]|: | - |\bbut\b|,? so |, (?=(?:use|run|call|always|go|put|prefer|which|it)\b)|because"
)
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
_CREATED = re.compile(
    r"\b(?:creat\w+|adding|generat\w+|writes|written|emits?|produce[sd]?|outputs?"
    r"|ends? up|downloaded|cached|git-?ignored"
    r"|untracked|uncommitted|add an?|copy|rename|scaffold\w*|at (?:runtime|build time)|built (?:in)?to)\b"
)
# The sentence is about another repository, branch or machine.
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
    """What a sentence says about a name in it."""

    CLAIM = "says that it exists"
    PROTECTS = "forbids changing it"
    UNSURE = "may not mean that it exists"
    MENTION = "forbids it, recalls it from the past or gives it as an example"


class Sentence:
    """One sentence of a fact, or one line of a code block."""

    def __init__(self, text: str, lead: str = "", *, is_rationale: bool = False) -> None:
        """`lead` is the sentence that introduces the list or code block that this one is in."""
        self.text = text
        self.is_rationale = is_rationale  # Whether it is from the fact's Why.
        self.is_elsewhere = False  # Whether it is about another repository, branch or machine.
        self.quoted = [match.span(1) for match in _QUOTED.finditer(text)]
        self.prose = _prose_of(text)
        self._lead = ""
        if lead:
            self._lead = _prose_of(lead).rstrip(":. ") + " "

    def is_quoted(self, position: int) -> bool:
        return any(start <= position < end for start, end in self.quoted)

    @cached_property
    def is_foreign(self) -> bool:
        return bool(_FOREIGN.search(self.prose))

    @cached_property
    def is_past(self) -> bool:
        return bool(_PAST.search(self._lead + self.prose))

    def before(self, position: int) -> str:
        """The prose from the start of the clause to this position, without any code at its end."""
        return _CLAUSE_BREAK.split(self._lead + self.prose[:position])[-1].rstrip("`_ ")

    def stance(self, start: int, end: int) -> Stance:
        """What the sentence says about the name between these positions."""
        before = self.before(start)
        after = _CLAUSE_BREAK.split(self.prose[end:])[0]
        opening = self._lead + self.prose[:start]
        if self.is_past or _EXAMPLE.search(opening) or _REJECTED_AFTER.search(after):
            return Stance.MENTION
        if re.search(r"\b(?:old|former|obsolete|deprecated|removed|deleted)$", before):
            return Stance.MENTION
        if _NEGATION.search(before) and not _DOUBLE_NEGATION.search(before):
            is_protected = _LEAVE_ALONE.search(before) and not (self.is_rationale or self.is_elsewhere)
            return Stance.PROTECTS if is_protected else Stance.MENTION
        if self.is_rationale or self.is_elsewhere or self.is_foreign or _PLANNED.search(self._lead + self.prose):
            return Stance.UNSURE
        if before.endswith(("'s", "’s")):
            return Stance.UNSURE
        return Stance.CLAIM

    def is_about_creating(self, position: int) -> bool:
        """Whether the name at this position may be something that is generated, or has yet to be created."""
        # In "seed.py creates the tables", the file is not what is created.
        after = re.sub(r"\b(?:creates|generates|writes|emits|produces|outputs)\b", "", self.prose[position:])
        return bool(_CREATED.search(self._lead + self.prose[:position] + after))


def sentences_of(fact: Fact) -> list[Sentence]:
    # The Why describes the past, so nothing in it is taken as a claim.
    found = [*_split(fact.text), *_split(fact.how), *_split(fact.why, is_rationale=True)]
    is_elsewhere = bool(_ELSEWHERE.search(fact.title.lower()))
    for sentence in found:
        # After a phrase such as "In the iOS repository", all later sentences are about that repository too.
        if _ELSEWHERE.search(sentence.text.lower()):
            is_elsewhere = True
        sentence.is_elsewhere = is_elsewhere
    return found


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _split(text: str, *, is_rationale: bool = False) -> Iterator[Sentence]:
    lead = ""
    # Splitting at the code fences leaves the code blocks at the odd positions.
    for position, block in enumerate(_FENCE.split(text[:_MAX_CHARACTERS])):
        if position % 2:
            for line in block.splitlines():
                command = line.partition("#")[0].strip().removeprefix("$ ")
                if command:
                    yield Sentence(f"`{command}`", lead, is_rationale=is_rationale)
            continue
        for paragraph in map(str.strip, _PARAGRAPH_BREAK.split(block)):
            if not paragraph:
                continue
            bullet = re.match(_BULLET, paragraph)
            if bullet:
                paragraph = paragraph[bullet.end() :]
            for sentence in _SENTENCE_BREAK.split(" ".join(paragraph.split())):
                if bullet:
                    yield Sentence(sentence, lead, is_rationale=is_rationale)
                else:
                    yield Sentence(sentence, is_rationale=is_rationale)
                    lead = sentence


def _prose_of(text: str) -> str:
    """The text in lower case, with code replaced by underscores and asterisks by spaces. Positions stay the same.

    This keeps a name such as `never.py` from counting as a cue word, and lets a cue word in bold count.
    """
    code = r"`[^`]*`|(?<!\S)(?!\(?e\.g\.)[^\s`]*\w[/_.:]\w[\w/.:-]*(?<![.:])"
    blank = re.sub(code, lambda match: "_" * len(match[0]), text).replace("*", " ")
    return "".join(character.lower()[0] for character in blank)

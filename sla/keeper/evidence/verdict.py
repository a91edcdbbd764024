"""From what each check found to what may be said, and done, about a whole fact."""

import os
import re
from dataclasses import replace
from datetime import date

from sla.core.screen import clean
from sla.keeper.evidence import deadlines
from sla.keeper.evidence.findings import Clue, CodeMatch, Doubt, Examination, Finding
from sla.keeper.evidence.sentences import Sentence, Stance
from sla.runtime import ids
from sla.store.facts import Fact, shorten

_MAX_DOUBTS = 8
# A new name comes from the repository, and goes into what every agent reads.
_PLAIN_NAME = re.compile(r"[\w./@:()\[\]+=-]{1,200}")


def passed_deadlines(fact: Fact, sentences: list[Sentence]) -> list[Finding]:
    today = date.today()
    try:
        written = date.fromtimestamp(os.stat(fact.path).st_mtime)
    except (OSError, OverflowError, ValueError):
        written = today
    return [finding for sentence in sentences for finding in deadlines.check(sentence, written, today)]


def weighed(fact: Fact, sentences: list[Sentence], findings: list[Finding]) -> list[Finding]:
    """A check knows of one name. That makes a proposal only if the name can be swapped, or the fact has no other."""
    claims = [sentence for sentence in sentences if not sentence.is_aside]
    subjects = {each.subject for each in findings if isinstance(each, Clue)}
    has_more = any(
        isinstance(each, Doubt) or (isinstance(each, CodeMatch) and not each.is_instead) for each in findings
    )
    is_all = len(claims) == 1 and len(subjects) == 1 and not has_more
    return [
        replace(each, is_proposable=_can_be_swapped(fact, sentences, each, findings) if each.now else is_all)
        if isinstance(each, Clue) and each.is_proposable
        else each
        for each in findings
    ]


def examination(findings: list[Finding], lines: list[str]) -> Examination:
    clues = {each.subject: replace(each, reason=_said(each.reason)) for each in findings if isinstance(each, Clue)}
    doubts = list(dict.fromkeys(_said(each.reason) for each in findings if isinstance(each, Doubt)))[:_MAX_DOUBTS]
    stale = list(clues.values())
    return Examination(stale, doubts, ids.digest(ascii([stale, doubts, lines])))


def _can_be_swapped(fact: Fact, sentences: list[Sentence], clue: Clue, findings: list[Finding]) -> bool:
    """Wherever the old name stands, it must stand whole, mean the present, and have been found stale itself."""
    mentions = sum(sentence.text.count(clue.subject) for sentence in sentences if not sentence.is_aside)
    if mentions > sum(isinstance(each, Clue) and each.subject == clue.subject for each in findings):
        return False
    new = clue.now.removeprefix(clue.subject.rpartition(" ")[0] + " ")
    if not _PLAIN_NAME.fullmatch(new) or clean(new) != new or clue.now in f"{fact.text} {fact.why} {fact.how}":
        return False
    for sentence in sentences:
        for match in re.finditer(re.escape(clue.subject), sentence.text):
            before, after = sentence.text[: match.start()], sentence.text[match.end() :]
            goes_on = r"[\w-]|[.:]\w" if " " in clue.subject else r"[\w-]|\.\w"
            is_part = re.search(r"[\w/-]$", before) or re.match(goes_on, after)
            if is_part or sentence.stance(*match.span()) is Stance.NONE:
                return False
    return True


def _said(reason: str) -> str:
    return shorten(clean(reason), 400)

"""Combines the results of all checks on one fact, and decides which clues are strong enough for a proposal."""

import os
import re
from dataclasses import replace
from datetime import date

from sla.core.screen import clean
from sla.keeper.evidence import deadlines
from sla.keeper.evidence.results import CheckResult, Clue, CodeMatch, Doubt, Examination
from sla.keeper.evidence.sentences import Sentence, Stance
from sla.runtime import ids
from sla.store.facts import Fact, shorten

_MAX_DOUBTS = 8
_MAX_REASON_CHARACTERS = 400
# A new name comes from the repository, which may be a stranger's, and ends up in a fact that every agent reads.
_SAFE_NAME = re.compile(r"[\w./@:()\[\]+=-]{1,200}")


def passed_deadlines(fact: Fact, sentences: list[Sentence]) -> list[CheckResult]:
    today = date.today()
    try:
        written = date.fromtimestamp(os.stat(fact.path).st_mtime)
    except (OSError, OverflowError, ValueError):
        written = today
    return [result for sentence in sentences for result in deadlines.check(sentence, written, today)]


def limit_proposals(fact: Fact, sentences: list[Sentence], results: list[CheckResult]) -> list[CheckResult]:
    """Keeps a clue proposable only if its name can be safely replaced, or if the fact is about nothing else."""
    limited = []
    for result in results:
        if isinstance(result, Clue) and result.is_proposable:
            if result.now:
                result = replace(result, is_proposable=_can_replace_name(fact, sentences, result, results))
            else:
                result = replace(result, is_proposable=_has_one_subject(sentences, results))
        limited.append(result)
    return limited


def examination(results: list[CheckResult], code: list[str]) -> Examination:
    """Keeps one clue for each subject. `code` has the excerpts that the fingerprint should cover."""
    clues = {}
    doubts = []
    for result in results:
        if isinstance(result, Clue):
            clues[result.subject] = replace(result, reason=_printable(result.reason))
        elif isinstance(result, Doubt):
            doubts.append(_printable(result.reason))
    stale = list(clues.values())
    doubts = list(dict.fromkeys(doubts))[:_MAX_DOUBTS]
    return Examination(stale, doubts, ids.digest(ascii([stale, doubts, code])))


def _has_one_subject(sentences: list[Sentence], results: list[CheckResult]) -> bool:
    """Whether the fact is a single statement that names one outdated thing and nothing else."""
    for result in results:
        if isinstance(result, Doubt) or (isinstance(result, CodeMatch) and not result.is_substitute):
            return False
    statements = [sentence for sentence in sentences if not sentence.is_rationale]
    subjects = {result.subject for result in results if isinstance(result, Clue)}
    return len(statements) == 1 and len(subjects) == 1


def _can_replace_name(fact: Fact, sentences: list[Sentence], clue: Clue, results: list[CheckResult]) -> bool:
    """Whether every use of the old name is a whole name, refers to the present, and was itself found outdated."""
    mentions = sum(sentence.text.count(clue.subject) for sentence in sentences if not sentence.is_rationale)
    clues = sum(isinstance(result, Clue) and result.subject == clue.subject for result in results)
    if mentions > clues:
        return False
    # In a command such as `npm run test`, only the last word is new.
    new_name = clue.now.removeprefix(clue.subject.rpartition(" ")[0] + " ")
    if not _SAFE_NAME.fullmatch(new_name) or clean(new_name) != new_name:
        return False
    if clue.now in f"{fact.text} {fact.why} {fact.how}":
        return False

    # A script's name may continue after a colon, as in `npm run test:unit`.
    continuation = r"[\w-]|[.:]\w" if " " in clue.subject else r"[\w-]|\.\w"
    for sentence in sentences:
        for match in re.finditer(re.escape(clue.subject), sentence.text):
            before = sentence.text[: match.start()]
            after = sentence.text[match.end() :]
            is_part_of_longer_name = re.search(r"[\w/-]$", before) or re.match(continuation, after)
            if is_part_of_longer_name or sentence.stance(*match.span()) is Stance.MENTION:
                return False
    return True


def _printable(reason: str) -> str:
    return shorten(clean(reason), _MAX_REASON_CHARACTERS)

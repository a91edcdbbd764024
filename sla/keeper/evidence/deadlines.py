"""Dates that have passed, and that read like deadlines.

"Until March" can end a rule or describe old data, and no pattern tells which. So these only go to the model.
"""

import calendar
import re
from collections.abc import Iterator
from datetime import date, timedelta

from sla.keeper.evidence.findings import Clue, Doubt, Finding
from sla.keeper.evidence.sentences import Sentence

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|(?:oct(?:ober)?|nov(?:ember)?|dec(?:ember)?))\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>20\d\d)\b"
_DATES = [
    re.compile(rf"(?i)(?<![\w/.-]){form}")
    for form in (
        r"(?P<year>20\d\d)[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?![\d/_-]|\.\w)",
        rf"(?P<one>\d\d?)[/.](?P<other>\d\d?)[/.]{_YEAR}",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? {_YEAR})?",
        rf"{_MONTH},? {_YEAR}",
        rf"Q(?P<quarter>[1-4]) {_YEAR}",
    )
]
_GAP = (
    r"(?: (?:on|is|of|for|by|at|the|end|least|set|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?))*$"
)
_LASTS = re.compile(rf"\b(?:until|till|through|thru){_GAP}")
_DUE = re.compile(
    r"\b(?:due|deadline(?: \S+){0,4}?|by|no later than|expires?|ends?|ships?|launches|scheduled|planned"
    r"|target(?:ed|ing)?|cut-?off|(?:must|needs? to|ha(?:s|ve) to|should|finish|ship) .*before"
    rf"|(?:freeze|frozen|from) .*(?:to|and)){_GAP}"
)
_NO_DEADLINE = re.compile(
    r"\b(?:was|were|had|did|used|ran|lasted|ended|missed|shipped|stored|since|every|each|annual\w*|yearly|e\.g|example)\b"
)
_OF_RECORDS = re.compile(r"\b(?:data|rows|records|logs|created|issued|dated|written|covers?|backfilled|history)\b")
_ENDS_CLAUSE = re.compile(r"[\s_]*(?:$|[,;:.)!—–]|(?:while|because|for|so|when|as|and|but|at)\b)")
# "Orders placed until June" says which orders. "Deploys are paused until June" says for how long.
_PICKS_OUT = re.compile(
    r"\b(?!(?:is|was|as|stays|remains) )\w+s (?:\w+ed|made|sold|sent|bought) (?:until|till|through|thru)\b"
)


def check(sentence: Sentence, written: date, today: date) -> Iterator[Finding]:
    if sentence.is_aside or _NO_DEADLINE.search(sentence.prose):
        return
    dates = list(_dates(sentence.text, written))
    if any(day >= today for _, day in dates):
        return
    for match, day in dates:
        lead = " ".join(re.sub(r"[,:(`*]", " ", sentence.text[: match.start()].lower()).split())
        if not (_LASTS.search(lead) or _DUE.search(lead)):
            continue
        after = sentence.prose[match.end() :]
        if lead.endswith(" the") and not _ENDS_CLAUSE.match(after):
            continue  # "Until the March 2026 audit is closed" waits for the audit.
        reason = f"The date {day.isoformat()} has passed."
        is_of_records = _OF_RECORDS.search(sentence.prose) and not re.search(
            r"\b(?:due|deadline|freeze|frozen|not|no)\b", lead
        )
        if is_of_records or _PICKS_OUT.search(lead):
            yield Doubt(reason)
        else:
            yield Clue(match[0], reason)


def _dates(text: str, written: date) -> Iterator[tuple[re.Match[str], date]]:
    taken: set[int] = set()
    for pattern in _DATES:
        for match in pattern.finditer(text):
            if taken.isdisjoint(span := range(*match.span())):
                taken.update(span)
                try:
                    yield match, _latest_meaning(match.groupdict(), written)
                except ValueError:
                    continue


def _latest_meaning(parts: dict[str, str], written: date) -> date:
    if "one" in parts:
        low, high = sorted((int(parts["one"]), int(parts["other"])))
        return date(int(parts["year"]), *((high, low) if high <= 12 else (low, high)))
    name = parts.get("month") or str(3 * int(parts["quarter"]))
    month = int(name) if name.isdigit() else _MONTHS.index(name[:3].lower()) + 1
    year = int(parts["year"] or written.year)
    day = date(year, month, int(parts.get("day") or calendar.monthrange(year, month)[1]))
    # A bare date is the next such day after the fact was written, or one that had only just gone by.
    return day if parts["year"] or written - day < timedelta(days=30) else day.replace(year=year + 1)

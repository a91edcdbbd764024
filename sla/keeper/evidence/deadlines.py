"""Finds deadlines in a fact that have passed.

"Until March" can end a rule or describe old data, and no pattern can tell which. So a passed deadline never leads to a
proposal by itself, and the model judges it.
"""

import calendar
import re
from collections.abc import Iterator
from datetime import date, timedelta

from sla.keeper.evidence.results import CheckResult, Clue, Doubt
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
# Words that may stand between a cue such as "until" and the date.
_FILLER = (
    r"(?: (?:on|is|of|for|by|at|the|end|least|set|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?))*$"
)
_UNTIL = re.compile(rf"\b(?:until|till|through|thru){_FILLER}")
_DUE = re.compile(
    r"\b(?:due|deadline(?: \S+){0,4}?|by|no later than|expires?|ends?|ships?|launches|scheduled|planned"
    r"|target(?:ed|ing)?|cut-?off|(?:must|needs? to|ha(?:s|ve) to|should|finish|ship) .*before"
    rf"|(?:freeze|frozen|from) .*(?:to|and)){_FILLER}"
)
_NO_DEADLINE = re.compile(
    r"\b(?:was|were|had|did|used|ran|lasted|ended|missed|shipped|stored|since|every|each|annual\w*|yearly|e\.g|example)\b"
)
_ABOUT_DATA = re.compile(r"\b(?:data|rows|records|logs|created|issued|dated|written|covers?|backfilled|history)\b")
_ENDS_CLAUSE = re.compile(r"[\s_]*(?:$|[,;:.)!—–]|(?:while|because|for|so|when|as|and|but|at)\b)")
# "Orders placed until June" says which orders. "Deploys are paused until June" says for how long.
_SELECTS_DATA = re.compile(
    r"\b(?!(?:is|was|as|stays|remains) )\w+s (?:\w+ed|made|sold|sent|bought) (?:until|till|through|thru)\b"
)


def check(sentence: Sentence, written: date, today: date) -> Iterator[CheckResult]:
    """`written` is the day on which the fact was written, which gives the year of a date that has none."""
    if sentence.is_rationale or _NO_DEADLINE.search(sentence.prose):
        return
    dates = list(_dates(sentence.text, written))
    if any(day >= today for _, day in dates):
        return
    for match, day in dates:
        lead = " ".join(re.sub(r"[,:(`*]", " ", sentence.text[: match.start()].lower()).split())
        if not (_UNTIL.search(lead) or _DUE.search(lead)):
            continue
        after = sentence.prose[match.end() :]
        if lead.endswith(" the") and not _ENDS_CLAUSE.match(after):
            continue  # In "until the March 2026 audit is closed", the date only names the audit.
        reason = f"The date {day.isoformat()} has passed."
        has_deadline_word = re.search(r"\b(?:due|deadline|freeze|frozen|not|no)\b", lead)
        describes_data = _ABOUT_DATA.search(sentence.prose) and not has_deadline_word
        if describes_data or _SELECTS_DATA.search(lead):
            yield Doubt(reason)
        else:
            yield Clue(match[0], reason)


def _dates(text: str, written: date) -> Iterator[tuple[re.Match[str], date]]:
    """Yields each date in the text. Where two patterns overlap, the earlier pattern wins."""
    taken: set[int] = set()
    for pattern in _DATES:
        for match in pattern.finditer(text):
            span = range(*match.span())
            if not taken.isdisjoint(span):
                continue
            taken.update(span)
            try:
                day = _latest_meaning(match.groupdict(), written)
            except ValueError:
                continue
            yield match, day


def _latest_meaning(parts: dict[str, str], written: date) -> date:
    """The latest day that an ambiguous or partial date can mean. Raises ValueError if there is no such day."""
    if "one" in parts:
        # The day and the month may be in either order.
        low, high = sorted((int(parts["one"]), int(parts["other"])))
        if high <= 12:
            return date(int(parts["year"]), month=high, day=low)
        return date(int(parts["year"]), month=low, day=high)

    if "quarter" in parts:
        month = 3 * int(parts["quarter"])
    elif parts["month"].isdigit():
        month = int(parts["month"])
    else:
        month = _MONTHS.index(parts["month"][:3].lower()) + 1
    year = int(parts["year"] or written.year)
    _, days_in_month = calendar.monthrange(year, month)
    day = date(year, month, int(parts.get("day") or days_in_month))
    # A date without a year means next year's, if it was already a month ago when the fact was written.
    if not parts["year"] and written - day >= timedelta(days=30):
        return day.replace(year=year + 1)
    return day

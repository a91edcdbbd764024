"""The report as text. Long lists are cut short, and the page has all of them."""

from collections.abc import Iterator
from typing import Any

import click

from sla.core.wording import plural
from sla.report import weeks, wording
from sla.report.wording import Report
from sla.store.facts import shorten

_WEEKS = 12
_ROWS = 5
_BAR = 24
_TEXT = 100

Row = dict[str, Any]


def render(report: Report) -> str:
    learned = [fact for fact in report["facts"] if not fact["archived"]]
    sections = [
        (f"Repeated corrections per 100 turns, {wording.subject(report)}", list(_headline(report))),
        (f"Learned: {plural(len(learned), 'fact')}", _some(list(map(_fact, learned)), "Nothing yet.")),
        ("Rules that keep being broken", _some(list(map(_broken, report["broken"])), "None.")),
        ("Stopped by guards", _some(list(map(_stopped, report["stopped"])), "Nothing.")),
        ("Skills", _some(list(map(_skill, report["skills"])), "None yet.")),
        ("Retired by the keeper", _some(list(map(_retired, report["retired"])), "Nothing.")),
        ("Waiting for you (`sla proposals`)", _some(list(map(_waiting, report["waiting"])), "Nothing.")),
        ("Context added", [wording.context(report)]),
        ("What reviews cost", list(map(_cost, report["cost"])) or ["No model has been called."]),
    ]
    return "\n\n".join(
        "\n".join([click.style(title, bold=True), *(f"  {line}".rstrip() for line in lines)])
        for title, lines in sections
    )


def _headline(report: Report) -> Iterator[str]:
    yield from [wording.verdict(report), wording.evidence(report)]
    shown = weeks.recent(report["weeks"])[-_WEEKS:]
    highest = max((week["rate"] for week in shown if week["enough"]), default=0)
    if shown:
        yield from ["", "Week of  Turns  Corrections  Repeats  Per 100"]
    for week in shown:
        rate = f"{week['rate']:.1f}" if week["enough"] else "-"
        bar = "█" * round(_BAR * week["rate"] / highest) if report["trend"] and week["enough"] and highest else ""
        counts = f"{week['turns']:>5,}  {week['corrections']:>11,}  {week['repeats']:>7,}"
        yield f"{wording.day(week['week']):>7}  {counts}  {rate:>7}  {bar}"
    yield from ["", wording.totals(report), wording.DEFINITION]


def _some(rows: list[list[str]], otherwise: str) -> list[str]:
    lines = [line for first, *more in rows[:_ROWS] for line in [first, *(f"    {each}" for each in more if each)]]
    rest = [f"And {len(rows) - _ROWS:,} more, which `sla report --html` shows."] * (len(rows) > _ROWS)
    return lines + rest or [otherwise]


def _rule(row: Row) -> str:
    return f"{row['id']}  {shorten(row['text'], _TEXT)}"


def _fact(row: Row) -> list[str]:
    return [_rule(row), *(f'{each["date"]}: "{shorten(each["text"], _TEXT)}"' for each in row["quotes"][:1])]


def _broken(row: Row) -> list[str]:
    guard = f"Guarded: {'; '.join(row['guards'])}" if row["guards"] else f"Guard it: {row['command']}"
    return [_rule(row), f"{plural(row['repeats'], 'repeat')}, last on {row['last']}.", guard]


def _stopped(row: Row) -> list[str]:
    guards = f"Guards now: {'; '.join(row['guards']) or 'none'}"
    return [_rule(row), f"{plural(row['denials'], 'tool call')}, last on {row['last']}. {guards}"]


def _skill(row: Row) -> list[str]:
    use = f"used in {plural(row['uses'], 'conversation')}, last on {row['last']}" if row["uses"] else "not used yet"
    return [f"{row['name']}: {use}"]


def _retired(row: Row) -> list[str]:
    return [_rule(row), f"{row['date']}: {shorten(row['reason'], _TEXT)}"]


def _waiting(row: Row) -> list[str]:
    return [_rule(row)]


def _cost(row: Row) -> str:
    calls = plural(row["calls"], "call") + f" ({row['failed']:,} failed)" * bool(row["failed"])
    tokens = f"{'about ' * row['estimated']}{row['tokens_in']:,} tokens in and {row['tokens_out']:,} out"
    return f"{wording.purpose(row['purpose'])}: {calls}, {tokens}"

"""The sentences that the terminal and the page share."""

from datetime import date
from typing import Any

from sla.core.wording import plural
from sla.report import weeks

Report = dict[str, Any]

DEFINITION = "A correction is a repeat when the agent had already been given its fact."
_VERDICTS = {
    "falling": "You are repeating yourself less.",
    "rising": "You are repeating yourself more.",
    "unclear": "No clear change so far.",
}
_PURPOSES = {"review": "Reviews", "keeper": "Clean-ups", "skills": "Drafting skills", "inbox": "Inbox"}


def day(iso: str) -> str:
    found = date.fromisoformat(iso)
    return f"{found.day} {found:%b}"


def long_day(iso: str) -> str:
    return f"{day(iso)} {iso[:4]}"


def size(number: int) -> str:
    return plural(number, "byte") if number < 1_000 else f"{number / 1_000:,.1f} KB"


def purpose(name: str) -> str:
    return _PURPOSES.get(name, name.capitalize())


def subject(report: Report) -> str:
    return "all projects" if report["project"] is None else str(report["project"])


def verdict(report: Report) -> str:
    if not (trend := report["trend"]):
        return "Too little data to say yet."
    if not (trend["earlier"]["repeats"] or trend["later"]["repeats"]):
        return "No repeated corrections."
    return _VERDICTS[trend["direction"]]


def evidence(report: Report) -> str:
    if not (trend := report["trend"]):
        full = sum(week["enough"] for week in weeks.recent(report["weeks"]))
        return (
            f"A trend needs {weeks.MIN_WEEKS} weeks with at least {weeks.MIN_TURNS} turns each. "
            f"So far there {'is' if full == 1 else 'are'} {full or 'none'}."
        )
    earlier, later = trend["earlier"], trend["later"]
    is_noise: bool = trend["direction"] == "unclear" and earlier["rate"] != later["rate"]
    return (
        f"{later['rate']:.1f} repeats per 100 turns in the later {plural(later['weeks'], 'week')}, "
        f"against {earlier['rate']:.1f} in the {plural(earlier['weeks'], 'week')} before."
        + " That difference could be chance."
        * is_noise
    )


def totals(report: Report) -> str:
    turns, corrections, repeats, undelivered = (
        report["totals"][name] for name in ("turns", "corrections", "repeats", "undelivered")
    )
    kinds = f": {corrections - repeats - undelivered:,} new, {repeats:,} repeated" if corrections else ""
    kinds += f", {undelivered:,} known to sla but not given to the agent in time" if undelivered else ""
    return f"{plural(turns, 'turn')} and {plural(corrections, 'correction')}{kinds}."


def context(report: Report) -> str:
    added = report["context"]
    if not added["conversations"]:
        return "No conversation has been recorded yet."
    return (
        f"{size(added['median'])} in a typical conversation, and {size(added['largest'])} at most, "
        f"over {plural(added['conversations'], 'conversation')}."
    )

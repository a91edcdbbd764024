"""The headline: repeated corrections per 100 turns, week by week, and whether they show a trend."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

Week = dict[str, Any]

COUNTS = ("turns", "corrections", "repeats", "undelivered", "denials", "calls", "tokens")
# One repeat in fewer turns than this would move the rate by over ten.
MIN_TURNS = 10
MIN_WEEKS = 3
RECENT_WEEKS = 26
# A difference of this many standard deviations is taken to be more than chance.
_SURE = 1.96


def monday(seconds: float) -> date:
    day = date.fromtimestamp(seconds)
    return day - timedelta(days=day.weekday())


def rate(repeats: int, turns: int) -> float | None:
    return round(100 * repeats / turns, 1) if turns else None


def tally(amounts: Iterable[tuple[float, str, int]]) -> list[Week]:
    """From (time, one of `COUNTS`, amount). Idle weeks in between are kept, up to half a year of them."""
    counts: dict[date, Counter[str]] = defaultdict(Counter)
    for at, name, amount in amounts:
        counts[monday(at)][name] += amount
    following = {start + timedelta(weeks=n) for start in counts for n in range(RECENT_WEEKS)}
    last = max(counts, default=date.min)
    weeks: list[Week] = [
        {"week": start.isoformat(), **{name: counts[start][name] for name in COUNTS}}
        for start in sorted(following)
        if start <= last
    ]
    return [
        week | {"rate": rate(week["repeats"], week["turns"]), "enough": week["turns"] >= MIN_TURNS} for week in weeks
    ]


def recent(weeks: list[Week]) -> list[Week]:
    """The last half year, from its first turn. What was learned from older history has no turns to set it against."""
    weeks = weeks[-RECENT_WEEKS:]
    return weeks[next((n for n, week in enumerate(weeks) if week["turns"]), len(weeks)) :]


def trend(weeks: list[Week]) -> dict[str, Any] | None:
    """Compares the earlier half of the recent weeks with the later. None with too little data."""
    full = [week for week in recent(weeks) if week["enough"]]
    if len(full) < MIN_WEEKS:
        return None
    earlier, later = _sum(full[: len(full) // 2]), _sum(full[len(full) // 2 :])
    # With no change, each repeat would fall into the later half as often as a turn does.
    repeats, share = earlier["repeats"] + later["repeats"], later["turns"] / (earlier["turns"] + later["turns"])
    excess = later["repeats"] - repeats * share
    is_clear = abs(excess) > _SURE * math.sqrt(repeats * share * (1 - share))
    direction = "unclear" if not is_clear else "rising" if excess > 0 else "falling"
    return {"direction": direction, "earlier": earlier, "later": later}


def _sum(weeks: list[Week]) -> dict[str, Any]:
    repeats, turns = (sum(week[name] for week in weeks) for name in ("repeats", "turns"))
    return {"weeks": len(weeks), "turns": turns, "repeats": repeats, "rate": rate(repeats, turns)}

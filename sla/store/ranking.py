"""The one score that orders facts: pinned, then how often taught and with what trend, then type, then how recently."""

from __future__ import annotations

import time

HOT_FROM = 3
COLD_AFTER_SECONDS = 90 * 86_400
TREND_SECONDS = 30 * 86_400
_AEON = 1e10
_TYPE_WEIGHTS = {"feedback": 3, "user": 2, "project": 1, "reference": 0}


def score(pinned: bool, strength: int, type: str, last_taught: float) -> float:
    """Each term outweighs all that follow it. `strength` is the count, less one for each weakening."""
    recency = min(max(last_taught, 0) / _AEON, 0.99)
    return pinned * 1e6 + max(-9_999, min(strength, 9_999)) * 10 + _TYPE_WEIGHTS[type] + recency


def trend(type: str, history: list[tuple[str, str, float]]) -> int:
    """What a preference gains while its repeats are rising, or loses once they have stopped.

    Settled, it ranks as if taught once, so it leaves the standing context only when that is full, and never recall.
    """
    taught = {conversation: when for kind, conversation, when in history if kind in ("taught", "reinforced")}
    if len(taught) < 2 or type not in ("feedback", "user"):
        return 0
    ages = [time.time() - when for when in taught.values()]
    if min(ages) > COLD_AFTER_SECONDS:
        return 1 - count([(kind, conversation) for kind, conversation, _ in history])
    lately, before = (sum(age // TREND_SECONDS == month for age in (max(0, age) for age in ages)) for month in (0, 1))
    # Twice in its first month is no trend yet.
    is_rising = lately > before and lately >= (2 if len(ages) > lately else HOT_FROM)
    return lately if is_rising and all(kind != "weakened" for kind, _, _ in history) else 0


def tier(score: float) -> str:
    """A name for the score. It is for people, and decides nothing."""
    strength, age = score // 10, time.time() - score % 1 * _AEON
    if strength >= HOT_FROM:
        return "hot"
    return "warm" if strength > 1 or (strength == 1 and age < COLD_AFTER_SECONDS) else "cold"


def count(history: list[tuple[str, str]]) -> int:
    """Separate conversations that taught or confirmed a fact, from its (kind, conversation) events."""
    conversations = {conversation for kind, conversation in history if kind in ("taught", "reinforced")}
    written_by_hand = not any(kind == "taught" for kind, _ in history)
    return len(conversations) + written_by_hand

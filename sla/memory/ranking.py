"""The one score that orders facts: pinned, then how often taught, then type, then how recently."""

from __future__ import annotations

import time

HOT_FROM = 3
COLD_AFTER_SECONDS = 90 * 86_400
_AEON = 1e10
_TYPE_WEIGHTS = {"feedback": 3, "user": 2, "project": 1, "reference": 0}


def score(pinned: bool, strength: int, type: str, last_taught: float) -> float:
    """Each term outweighs all that follow it. `strength` is the count, less one for each weakening."""
    recency = min(max(last_taught, 0) / _AEON, 0.99)
    return pinned * 1e6 + max(-9_999, min(strength, 9_999)) * 10 + _TYPE_WEIGHTS[type] + recency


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

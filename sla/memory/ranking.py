"""The one score that orders facts: pinned, then how often taught, then type, then how recently."""

from __future__ import annotations

_TYPE_WEIGHTS = {"feedback": 3, "user": 2, "project": 1, "reference": 0}


def score(pinned: bool, count: int, type: str, last_taught: float) -> float:
    """Each term outweighs all that follow it."""
    return pinned * 1e6 + min(count, 9_999) * 10 + _TYPE_WEIGHTS[type] + min(max(last_taught, 0) / 1e10, 0.99)


def count(history: list[tuple[str, str]]) -> int:
    """Separate conversations that taught or confirmed a fact, from its (kind, conversation) events."""
    conversations = {conversation for kind, conversation in history if kind in ("taught", "reinforced")}
    written_by_hand = not any(kind == "taught" for kind, _ in history)
    return len(conversations) + written_by_hand

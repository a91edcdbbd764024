"""Codex's rollout files. Until its hooks are approved, they are the only record of what the user said."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sla.agents.declare import moved_by


def live_turns(conversation: str) -> Iterator[tuple[str, str, float]]:
    """The folder, text and time of each turn that a person typed in this conversation."""
    if not re.fullmatch(r"[\w-]{8,80}", conversation):
        return
    for rollout in (moved_by("CODEX_HOME", ".codex") / "sessions").glob(f"*/*/*/rollout-*-{conversation}.jsonl"):
        folder = ""
        with rollout.open(encoding="utf-8", errors="replace") as lines:
            for line in lines:
                try:
                    row = json.loads(line)
                    kind, payload = row["type"], row["payload"]
                    if kind == "session_meta" and isinstance(payload.get("source"), dict):
                        break  # A subagent's "user" is its parent model.
                    if kind in ("session_meta", "turn_context"):
                        folder = str(payload["cwd"])
                    text = _typed(payload) if kind == "event_msg" else ""
                    if text and folder:
                        yield folder, text, datetime.fromisoformat(row["timestamp"]).timestamp()
                except (ValueError, KeyError, TypeError, AttributeError):
                    continue


def _typed(payload: dict[str, Any]) -> str:
    """Rows of type `response_item` are no guide: their "user" also speaks AGENTS.md and hook text."""
    if payload["type"] == "user_message":
        return str(payload["message"])
    if payload["type"] == "item_completed" and payload["item"]["type"] == "UserMessage":
        return "\n".join(part["text"] for part in payload["item"]["content"] if part.get("type") == "text")
    return ""

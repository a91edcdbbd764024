"""What `plugin.js` sends to the hook and expects back."""

from __future__ import annotations

from sla.agents.event import Event, field

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.agents.event import Kind

# OpenCode reads its instruction files for every model call, so they reach subagents and outlive a compaction.
CHANNEL = "named-file"
READS_STDIN = True
VARIABLES = ("OPENCODE", "OPENCODE_PID")
CONVERSATION_VARIABLE = "SLA_OPENCODE_SESSION"
EVENTS: dict[str, Kind] = {
    "config": "start",
    "chat.message": "prompt",
    "session.compacted": "start",
    "session.idle": "turn-end",
    "dispose": "turn-end",
}


def parse(name: str, payload: dict[str, Any]) -> Event | None:
    if name not in EVENTS:
        return None
    return Event(
        EVENTS[name],
        [field(payload, "cwd")],
        field(payload, "session_id"),
        prompt=field(payload, "prompt"),
        turn=field(payload, "message_id"),
        scripted=payload.get("scripted") is True,
    )


def reply(name: str, text: str, file: str) -> dict[str, Any] | None:
    return {"instructions": file, "text": text}

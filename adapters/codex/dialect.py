"""Codex's hooks: https://developers.openai.com/codex/hooks"""

from __future__ import annotations

from sla.agents.event import Event, field, nested_reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.agents.event import Kind

CHANNEL = "reply"
READS_STDIN = True
VARIABLES = ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
CONVERSATION_VARIABLE = "CODEX_THREAD_ID"
EVENTS: dict[str, Kind] = {"SessionStart": "start", "UserPromptSubmit": "prompt", "Stop": "turn-end"}

reply = nested_reply


def parse(name: str, payload: dict[str, Any]) -> Event | None:
    # A subagent's "prompt" is its parent model's, under the parent's session id.
    if name not in EVENTS or payload.get("agent_id"):
        return None
    return Event(
        "resume" if name == "SessionStart" and payload.get("source") == "resume" else EVENTS[name],
        [field(payload, "cwd")],
        field(payload, "session_id"),
        prompt=field(payload, "prompt") if name == "UserPromptSubmit" else "",
        turn=field(payload, "turn_id"),
        transcript=field(payload, "transcript_path"),
    )

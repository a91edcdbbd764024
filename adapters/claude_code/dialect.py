"""Claude Code's hooks: https://code.claude.com/docs/en/hooks"""

from __future__ import annotations

import os

from sla.agents.event import Event, field, nested_reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.agents.event import Kind

CHANNEL = "reply"
READS_STDIN = True
VARIABLES = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT")
CONVERSATION_VARIABLE = "CLAUDE_CODE_SESSION_ID"
EVENTS: dict[str, Kind] = {
    "SessionStart": "start",
    "SubagentStart": "subagent",
    "UserPromptSubmit": "prompt",
    "Stop": "turn-end",
    "SessionEnd": "turn-end",
}
# Claude Code reports these as prompts, with no field that tells them from a person's.
_NOT_TYPED = ("<task-notification>", "<system-reminder>", "<local-command-", "<command-", "<teammate-message")

reply = nested_reply


def parse(name: str, payload: dict[str, Any]) -> Event | None:
    # Cursor runs these entries too, and has its own.
    if "cursor_version" in payload or name not in EVENTS:
        return None
    prompt = field(payload, "prompt")
    is_typed = not (prompt.lstrip().startswith(_NOT_TYPED) or payload.get("agent_id"))
    return Event(
        "resume" if name == "SessionStart" and payload.get("source") == "resume" else EVENTS[name],
        # `cwd` follows the model's `cd`, and the conversation belongs where it was started.
        [os.environ.get("CLAUDE_PROJECT_DIR") or field(payload, "cwd")],
        field(payload, "session_id"),
        prompt=prompt if is_typed and name == "UserPromptSubmit" else "",
        turn=field(payload, "prompt_id"),
        transcript=field(payload, "transcript_path"),
        scripted=os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0",
    )

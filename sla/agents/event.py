"""What an agent reports, in sla's own terms."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Kind = Literal["start", "resume", "subagent", "prompt", "failure", "turn-end", "end"]


class Event:
    """A "start" leaves the model with nothing that sla sent before, so a compaction is one too.

    `prompt` is what a person typed. `turn` names it for agents that may report it twice. `error` is what a
    tool call failed with. `rewire` asks for the checkout's wiring to be worked out again before the agent goes on.
    """

    def __init__(
        self,
        kind: Kind,
        folders: list[str],
        conversation: str = "",
        *,
        prompt: str = "",
        turn: str = "",
        error: str = "",
        subagent: str = "",
        working_folder: str = "",
        transcript: str = "",
        scripted: bool = False,
        rewire: bool = False,
    ) -> None:
        self.kind = kind
        self.folders = [folder for folder in folders if folder]
        self.conversation = conversation
        self.prompt = prompt
        self.turn = turn
        self.error = error
        self.subagent = subagent
        self.working_folder = working_folder or next(iter(self.folders), "")
        self.transcript = transcript
        self.scripted = scripted
        self.rewire = rewire

    @property
    def ends_turn(self) -> bool:
        return self.kind in ("turn-end", "end")

    @property
    def is_boundary(self) -> bool:
        """Whether there is time to look at every file."""
        return self.ends_turn or self.kind in ("start", "resume")


class Said:
    """From a history file: a turn that a person typed, or a `save` that the model asked for."""

    def __init__(self, conversation: str, *, text: str = "", key: str = "", save: object = None) -> None:
        self.conversation = conversation
        self.text = text
        self.key = key
        self.save = save


def field(payload: dict[str, Any], key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def nested_reply(name: str, text: str, file: str) -> dict[str, Any] | None:
    """The reply that several agents share."""
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if text else None

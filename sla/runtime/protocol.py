"""What an agent reports, in sla's own terms."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Kind = Literal["start", "resume", "subagent", "prompt", "failure", "turn-end", "end"]
    Standing = Literal["at-start", "", "later", "once", "now"]


class Event:
    """A "start" leaves the model with nothing that sla sent before, so a compaction is one too.

    `prompt` is what a person typed. `turn` names it for agents that may report it twice. `error` is what a
    tool call failed with. `rewire` asks for the checkout's wiring to be worked out again before the agent goes on.

    `standing` is "at-start" for an agent that keeps what a start's reply gives it, and a prompt then makes up for a
    start that was missed. Any other agent's start says "later". Its prompt says "now" if the model is known to lack the
    standing context, "" if it is known to have it, and "once" to have it sent unless it has been.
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
        standing: Standing = "at-start",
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
        self.standing = standing

    @property
    def ends_turn(self) -> bool:
        return self.kind in ("turn-end", "end")

    @property
    def is_boundary(self) -> bool:
        """Whether there is time to look at every file."""
        return self.ends_turn or self.kind in ("start", "resume")


class FileChange:
    """`new` takes the place of `old`, or with None, of all that the file holds."""

    def __init__(self, path: str, new: str = "", old: str | None = None) -> None:
        self.path = path
        self.new = new
        self.old = old


class ToolCall:
    """What a tool is about to do: run a shell `command`, apply a `patch`, or make `changes`."""

    def __init__(
        self,
        folders: list[str],
        conversation: str = "",
        working_folder: str = "",
        *,
        command: str = "",
        patch: str = "",
        changes: list[FileChange] | None = None,
    ) -> None:
        self.folders = [folder for folder in folders if folder]
        self.conversation = conversation
        self.working_folder = working_folder
        self.command = command
        self.patch = patch
        self.changes = changes or []


class Said:
    """From a history file: a turn that a person typed, or a `save` that the model asked for."""

    def __init__(
        self, conversation: str, *, text: str = "", key: str = "", save: object = None, scripted: bool = False
    ) -> None:
        self.conversation = conversation
        self.text = text
        self.key = key
        self.save = save
        self.scripted = scripted


def field(payload: dict[str, Any], key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def nested_reply(name: str, text: str, file: str) -> dict[str, Any] | None:
    """The reply that several agents share."""
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if text else None


def nested_denial(reason: str) -> dict[str, Any]:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def table(payload: dict[str, Any], key: str) -> dict[str, Any]:
    value = payload.get(key)
    return value if isinstance(value, dict) else {}


def changes_in(path: str, arguments: dict[str, Any], old: str, new: str) -> list[FileChange]:
    """For a tool that takes a file's `content`, one replacement under these keys, or a list of `edits`."""
    listed = arguments.get("edits")
    edits = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    return [
        FileChange(path, field(each, new), field(each, old))
        if new in each
        else FileChange(path, field(each, "content"))
        for each in edits or [arguments]
    ]

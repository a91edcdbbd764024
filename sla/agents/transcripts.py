"""The one model that every agent's transcripts are read into."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Message:
    """What a person typed, what the model answered, or one tool call with its result.

    `conversation` is the id that the agent's hooks report. `key` names the message within its agent, and a fork's
    copy of it has the same one. `time` is in seconds, and `folder` is where the conversation was started.
    For a tool, `call` is the command (or the tool's name and main argument) and `text` the output.
    `interjected` marks words typed in mid-turn or on rejecting a tool, which no prompt hook reports.
    """

    conversation: str
    key: str
    role: Literal["user", "assistant", "tool"]
    text: str
    time: float
    folder: str
    call: str = ""
    failed: bool = False
    interjected: bool = False
    scripted: bool = False

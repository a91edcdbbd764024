"""Recognises the lines of Aider's two history files: the chat history and the input history."""

import re
from typing import Any

from sla.runtime import ids

STARTED = "# aider chat started at "
MARKER = re.compile(r"(?s)(?<!`)<!--\s*sla:?\s*(\{.{0,8000}?\})\s*-->")


def kind_of(line: str) -> str:
    """Classify a line as "start", "user", "notice" or "reply". Aider ends user lines and notices with two spaces."""
    if line.startswith(STARTED):
        return "start"
    if line.endswith("  ") and line.startswith(("#### ", ">")):
        return "user" if line[0] == "#" else "notice"
    return "reply"


def conversation_of(path: str, start_line: str) -> str:
    """Make an id for a chat from its first line, since Aider gives it none."""
    return ids.digest(path + start_line, 16)


def is_command(turn: str) -> bool:
    """Whether the turn is a command. Skipping these loses nothing, since `/ask why` is logged again as `why`."""
    return turn.startswith(("/", "!"))


def typed_text(line: str) -> str:
    """Return a user line without the `#### ` before it and the two spaces after it."""
    return line[5:-2]


def note_banner_line(line: str, state: dict[str, Any]) -> None:
    """Set `is_scripted` in the state if a chat's banner, which repeats the command line, shows a one-message run."""
    if line.startswith("> Aider v"):
        state["is_banner"] = False
    if state.get("is_banner") and re.search(r" (?:-m|--msg|--message|--message-file|-f)[ =]", line):
        state["is_scripted"] = True


def as_logged(entry: str) -> str:
    """Normalise an entry of the input history, so that it can be compared with a turn in the chat history."""
    return re.sub(r"^/(?:ask|code|architect|context) ", "", " ".join(entry.split()))

"""What Aider's two history files look like."""

import re

from sla.runtime import ids

STARTED = "# aider chat started at "
MARKER = re.compile(r"(?s)(?<!`)<!--\s*sla:?\s*(\{.{0,8000}?\})\s*-->")


def kind_of(line: str) -> str:
    """Aider ends its own lines with two spaces, which tells them from a heading or a quote in a reply."""
    if line.startswith(STARTED):
        return "start"
    if line.endswith("  ") and line.startswith(("#### ", ">")):
        return "user" if line[0] == "#" else "notice"
    return "reply"


def conversation_of(path: str, start_line: str) -> str:
    return ids.digest(path + start_line, 16)


def is_command(turn: str) -> bool:
    """`/ask why` is logged again as `why`, so commands are skipped and their text is still seen."""
    return turn.startswith(("/", "!"))


def is_scripted(banner_line: str) -> bool:
    """The banner repeats the command line."""
    return bool(re.search(r" (?:-m|--msg|--message|--message-file|-f)[ =]", banner_line))


def as_logged(entry: str) -> str:
    """An entry of the input history, as the turn that it makes in the chat history. Spacing is not compared."""
    return re.sub(r"^/(?:ask|code|architect|context) ", "", " ".join(entry.split()))

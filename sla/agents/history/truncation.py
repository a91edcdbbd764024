"""What is kept of a message: its two ends, redacted."""

from dataclasses import replace

from sla.agents.transcripts import Message
from sla.core import screen, turns

MAX_CHARACTERS = {"user": turns.MAX_CHARACTERS, "assistant": 4_000, "tool": 800}
MAX_CALL = 1_000
_GAP = "\n[...]\n"


def trimmed(message: Message) -> Message:
    text = turns.typed_part(message.text) if message.role == "user" else message.text
    return replace(message, text=shorten(text, MAX_CHARACTERS[message.role]), call=shorten(message.call, MAX_CALL))


def shorten(text: str, limit: int) -> str:
    """Redacting all of a long text would take most of the indexing time, so only its ends are, with a margin."""
    half = limit // 2
    # A private key is the one secret that has several lines. The margins are longer than any that `redact` knows.
    least, most = (half + 13_000, half + 13_000) if "PRIVATE KEY" in text else (half + 400, half + 4_400)
    head = text[: max(text.find("\n", least, most), 0) or most]
    tail = text[max(text.rfind("\n", -most, -least), 0) or -most :]
    if len(head) + len(tail) < len(text):
        start, end = screen.clean(head), screen.clean(tail)
        # Unless cleaning used up a margin.
        if len(start) > len(head) - 200 and len(end) > len(tail) - 200:
            return (start[:half] + _GAP + end[-half:]).strip()
    text = screen.clean(text).strip()
    return text if len(text) <= limit else text[:half] + _GAP + text[-half:]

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
    half = limit // 2
    # Redacting all of a long text would take most of the indexing time. No secret is as long as this margin.
    wide = half + (13_000 if "PRIVATE KEY" in text else 4_200)
    if len(text) > 2 * wide:
        head, tail = screen.clean(text[:wide]), screen.clean(text[-wide:])
        # Unless cleaning used up the margin.
        if min(len(head), len(tail)) > wide - 200:
            return (head[:half] + _GAP + tail[-half:]).strip()
    text = screen.clean(text).strip()
    return text if len(text) <= limit else text[:half] + _GAP + text[-half:]

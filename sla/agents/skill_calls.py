"""A skill that the user called by name. Some agents then paste its text as if the user had typed it."""

import re

SKILL_FOLDER = "Base directory for this skill:"
_NAMED = re.compile(rf"(?m)^{SKILL_FOLDER} .*[/\\]skills?[/\\](?:.*[/\\])?([\w-]+)[/\\]?\s*$")


def typed_command(text: str) -> str:
    """What the user typed to get this text. Nothing for any other text."""
    found = _NAMED.search(text)
    return f"/{found[1]}" if found else ""

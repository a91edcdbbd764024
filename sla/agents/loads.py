"""A skill that the user called by name. Some agents then paste its text as if the user had typed it."""

import re

SKILL_FOLDER = "Base directory for this skill:"
_NAMED = re.compile(rf"(?m)^{SKILL_FOLDER} .*[/\\]skills?[/\\](?:.*[/\\])?([\w-]+)[/\\]?\s*$")


def skill_call(text: str) -> str:
    """The load, spelled as the model's own call to a skill tool would be. Nothing for any other text."""
    found = _NAMED.search(text)
    return f"skill {found[1]}" if found else ""

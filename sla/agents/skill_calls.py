"""Recognises a skill's text in a transcript. When the user calls a skill, some agents log it as the user's words."""

import re

SKILL_FOLDER = "Base directory for this skill:"
_NAMED = re.compile(rf"(?m)^{SKILL_FOLDER} .*[/\\]skills?[/\\](?:.*[/\\])?([\w-]+)[/\\]?\s*$")


def typed_command(text: str) -> str:
    """Return the slash command that the user typed to get this skill text, or "" for any other text."""
    found = _NAMED.search(text)
    return f"/{found[1]}" if found else ""

"""A skill's front matter as agents read it, which is by a real YAML parser."""

import re
from typing import Any

import yaml

from sla.core import safe_yaml
from sla.store.facts import shorten
from sla.store.skills import Skill, split

MAX_DESCRIPTION = 1_024
_BLOCK = re.compile(r"---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)


def parse(text: str) -> tuple[dict[Any, Any], str]:
    """The keys and the body, or a `yaml.YAMLError`."""
    block = _BLOCK.match(text)
    if not block:
        raise yaml.YAMLError("the file must start with keys between two `---` lines")
    keys = safe_yaml.run(yaml.load, block[1], yaml.SafeLoader)
    if not isinstance(keys, dict):
        raise yaml.YAMLError("it must hold `key: value` lines")
    return keys, text[block.end() :]


def mended(skill: Skill, text: str) -> str:
    """Agents skip a skill with no valid name or description, or list it under a name that is not its folder's."""
    try:
        keys, body = parse(text)
        description = keys.get("description")
        if keys.get("name") == skill.name and isinstance(description, str) and 0 < len(description) <= MAX_DESCRIPTION:
            return text
    except yaml.YAMLError:
        keys, body = split(text)
    keys |= {"name": skill.name, "description": shorten(skill.description, MAX_DESCRIPTION) or skill.name}
    return f"---\n{yaml.safe_dump(keys, allow_unicode=True, sort_keys=False, width=2**30)}---\n{body}"

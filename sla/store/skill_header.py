"""Repairs the front matter of a skill's copy, so that agents list the skill."""

from sla.store.facts import shorten
from sla.store.skill_files import MAX_DESCRIPTION
from sla.store.skills import Skill, split


def mended(skill: Skill, text: str) -> str:
    """The text of a SKILL.md, with a valid description and with the name of its folder.

    Agents skip a skill that lacks either, or list it under another name.
    """
    # The parser is slow to import, and most commands that import the linker copy no skill.
    import yaml

    from sla.core import frontmatter_strict

    try:
        keys, body = frontmatter_strict.parse(text)
        description = keys.get("description")
        if keys.get("name") == skill.name and isinstance(description, str) and 0 < len(description) <= MAX_DESCRIPTION:
            return text
    except yaml.YAMLError:
        keys, body = split(text)
    keys |= {"name": skill.name, "description": shorten(skill.description, MAX_DESCRIPTION) or skill.name}
    return f"---\n{yaml.safe_dump(keys, allow_unicode=True, sort_keys=False, width=2**30)}---\n{body}"

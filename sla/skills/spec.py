"""Validates and writes SKILL.md in the Agent Skills format: https://agentskills.io/specification"""

import json
import re
from collections.abc import Mapping
from typing import Any

from sla.core import frontmatter
from sla.core.errors import SlaError
from sla.runtime.screening import visible
from sla.store.facts import one_line
from sla.store.skill_files import MAX_DESCRIPTION, NAME_RULE, is_name

_LIMITS = {"description": MAX_DESCRIPTION, "compatibility": 500}
_TEXT_KEYS = ("name", "description", "license", "compatibility", "allowed-tools")


def check_name(name: str) -> None:
    if not is_name(name):
        raise SlaError(f"{name[:80]!r} cannot be a skill's name. Use {NAME_RULE}, such as cut-release.")


def problems(name: str, text: str) -> list[str]:
    """What keeps this text from being a valid SKILL.md in a folder of this name."""
    # The parser is slow to import, and saving a fact imports this module without validating any skill.
    import yaml

    from sla.core import frontmatter_strict

    found = []
    if not is_name(name):
        found.append(f"the name must be {NAME_RULE}")
    try:
        keys, body = frontmatter_strict.parse(text)
    except yaml.YAMLError as error:
        problem = getattr(error, "problem", None) or error
        return [*found, f"the front matter is not valid: {one_line(str(problem))}"]
    found += _key_problems(name, keys)
    if not body.strip():
        found.append("there are no instructions")
    return found


def _key_problems(name: str, keys: dict[Any, Any]) -> list[str]:
    found = [f"`{key}` is not a key of the specification" for key in keys if key not in (*_TEXT_KEYS, "metadata")]
    found += [f"`{key}` must be text" for key in _TEXT_KEYS if not isinstance(keys.get(key, ""), str)]
    if keys.get("name") != name:
        found.append(f"`name` must be the folder's name, {name}")
    for key, limit in _LIMITS.items():
        # The description is required, so a missing one counts as empty.
        value = {"description": "", **keys}.get(key)
        if isinstance(value, str) and not (value.strip() and len(value) <= limit):
            found.append(f"`{key}` must have 1 to {limit:,} characters")
    metadata = keys.get("metadata", {})
    if not (isinstance(metadata, dict) and all(isinstance(each, str) for pair in metadata.items() for each in pair)):
        found.append("`metadata` must map text to text")
    return found


def render(name: str, description: str, body: str, metadata: Mapping[str, str] | None = None) -> str:
    lines = [f"name: {_to_yaml(name)}", f"description: {_to_yaml(description)}"]
    if metadata:
        lines += ["metadata:", *(f"  {_to_yaml(key)}: {_to_yaml(value)}" for key, value in metadata.items())]
    return "\n".join(["---", *lines, "---", "", body.strip("\r\n"), ""])


def _to_yaml(value: str) -> str:
    """The value as one line of YAML, with `---` and the two characters that YAML forbids escaped.

    Some agents end the front matter at any `---`, even one inside a value.
    """
    value = one_line(visible(value))
    if not re.search("---|[\ufffe\uffff]", value):
        return frontmatter.to_yaml(value)
    quoted = json.dumps(value, ensure_ascii=False)
    return re.sub("-(?=--)|[\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", quoted)

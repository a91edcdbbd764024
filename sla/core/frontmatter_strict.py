"""Reads front matter as agents do: with a real YAML parser, and only from the very start of the file."""

from typing import Any

import yaml

from sla.core import frontmatter_block, safe_yaml


def parse(text: str) -> tuple[dict[Any, Any], str]:
    """Return the keys and the body, or raise a `yaml.YAMLError`."""
    block = frontmatter_block.split(text)
    if not (block and _is_plain_fence(block.opening) and _is_plain_fence(block.closing)):
        raise yaml.YAMLError("the file must start with keys between two `---` lines")
    keys = safe_yaml.run(yaml.load, block.head, yaml.SafeLoader)
    if not isinstance(keys, dict):
        raise yaml.YAMLError("it must hold `key: value` lines")
    return keys, block.body


def _is_plain_fence(line: str) -> bool:
    return line.rstrip(" \t\r\n") == "---"

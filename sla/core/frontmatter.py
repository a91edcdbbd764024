"""Reads front matter leniently, as people write it, and edits one key at a time.

`frontmatter_strict` reads it as agents do.
"""

import json
import re
from typing import Any

from sla.core import frontmatter_block, lenient_yaml
from sla.core.errors import ParseError
from sla.core.lines import newline_of
from sla.runtime.screening import visible

_PLAIN_SCALAR = re.compile(r"[^\W\d][\w .,;()/+-]*(?<! )")
_KEYWORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")

Value = str | bool | list[str]


def parse(text: str) -> tuple[dict[str, Any], str]:
    """Return the keys and the body. Keys below `metadata` count as top-level ones, since both forms are in use."""
    block = frontmatter_block.split(text)
    if not block:
        if frontmatter_block.opening_length(text):
            raise ParseError("the front matter is never closed by a `---` line", 1)
        return {}, text
    first_number = block.opening.count("\n") + 1
    keys = lenient_yaml.mapping(enumerate(block.head.splitlines(), first_number))
    metadata = keys.pop("metadata", None)
    if isinstance(metadata, dict):
        keys = metadata | keys
    return keys, block.body


def to_yaml(value: Value) -> str:
    """Write the value on one line, in a form that the lenient reader and YAML parsers read alike."""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, list):
        items = [_quoted(item) if "," in item else to_yaml(item) for item in value]
        return f"[{', '.join(items)}]"
    if _PLAIN_SCALAR.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return _quoted(value)


def _quoted(text: str) -> str:
    # YAML allows these two characters only as escapes.
    return json.dumps(text, ensure_ascii=False).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


def set_key(text: str, key: str, value: Value | None) -> str:
    """Set a key, or remove it with None. A new key goes below `metadata`, and every other line stays as it is."""
    newline = newline_of(text)
    text = _without_hidden_characters(text, newline)
    block = frontmatter_block.split(text)
    if not block:
        if value is None:
            return text
        block = frontmatter_block.SplitFile(f"---{newline}", "", f"---{newline}", text)
    return block.opening + _with_key(block.head, key, value, newline) + block.closing + block.body


def _without_hidden_characters(text: str, newline: str) -> str:
    """Facts are read without invisible characters, so front matter that has any must be edited without them too."""
    shown = visible(text)
    block = frontmatter_block.split(shown)
    if block and not text.replace("\r\n", "\n").startswith(block.opening + block.head + block.closing):
        return shown.replace("\n", newline)
    return text


def _with_key(head: str, key: str, value: Value | None, newline: str) -> str:
    lines = head.splitlines(keepends=True)
    top_level = lenient_yaml.entries(enumerate(head.splitlines()))
    metadata = next((entry for entry in reversed(top_level) if entry.key == "metadata"), None)
    nested = _nested_entries(metadata) if metadata else []
    existing = [entry for entry in (nested or []) + top_level if entry.key == key]

    if metadata and nested is None and value is None:
        # A key in `metadata: {...}` cannot be removed, but an empty top-level key overrides it.
        written = metadata.text + "".join(line for _, line in metadata.below)
        if key in written.lower():
            value = ""

    position = len(lines)
    prefix = top_level[-1].indent if top_level else ""
    if existing:
        position = existing[-1].number
        prefix = existing[-1].indent
    elif not metadata:
        prefix = f"{prefix}metadata:{newline}{prefix}  "
    elif nested is not None:
        position = metadata.end
        prefix = nested[-1].indent if nested else metadata.indent + "  "

    # Lines are emptied rather than removed, so that the other entries' numbers stay right.
    for entry in existing:
        for number in range(entry.number, entry.end):
            lines[number] = ""
    if value is not None:
        lines.insert(position, f"{prefix}{key}: {to_yaml(value)}{newline}")
    return "".join(lines)


def _nested_entries(parent: lenient_yaml.YamlEntry) -> list[lenient_yaml.YamlEntry] | None:
    """Return the keys that are indented below this one, or None if its value has any other form."""
    if parent.has_inline_value:
        return None
    nested = lenient_yaml.entries(parent.below)
    return nested if all(entry.key for entry in nested) else None

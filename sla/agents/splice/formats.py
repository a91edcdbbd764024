"""Decodes and parses config files in each format that agents use."""

import re
import tomllib
from typing import Any, Literal

from sla.agents.splice import json_tree, yaml_edits
from sla.core import encoding
from sla.core.errors import ParseError

Format = Literal["json", "jsonc", "yaml", "toml", "text"]
# The limit for a file that must be parsed, since each edit parses it several times.
MAX_BYTES = 1_000_000


def decode(data: bytes, format: Format) -> str:
    """Return a config file's text, from which `encoding.encode` gives the same bytes. Agents read only UTF-8."""
    if format != "text" and len(data) > MAX_BYTES:
        raise ParseError(f"the file is over {MAX_BYTES:,} bytes, so shorten it", 1)
    if b"\0" in data:
        raise ParseError("the file is UTF-16 or binary, and must be saved as UTF-8", 1)
    try:
        return encoding.decode(data, "surrogateescape" if format == "text" else "strict")
    except UnicodeDecodeError as error:
        raise ParseError("the file is not UTF-8", data.count(b"\n", 0, error.start) + 1) from error


def parse(text: str, format: Format) -> dict[str, Any]:
    """Return the file's top-level mapping, which is empty for a blank file and for plain text."""
    if format in ("json", "jsonc"):
        root = json_tree.parse(text, comments=format == "jsonc")
        return dict(root.value) if root else {}
    if format == "yaml":
        return yaml_edits.load(text)
    if format == "toml":
        return _parse_toml(text)
    return {}


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise ParseError("nested too deeply", 1) from error
    except ValueError as error:
        reason = re.sub(r" \(at .*\)", "", str(error))
        named_line = re.search(r"at line (\d+)", str(error))
        last_line = text.rstrip().count("\n") + 1
        raise ParseError(reason, int(named_line[1]) if named_line else last_line) from error

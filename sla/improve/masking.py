"""Masks the secrets in a settings file. They are recognised by their keys, whatever their values look like."""

import json
import os
import re
from collections.abc import Iterator
from itertools import pairwise

from sla.agents.splice import formats
from sla.agents.splice.formats import Format
from sla.core import frontmatter_block
from sla.core.errors import ParseError
from sla.core.redact import MASK

# Some agents allow comments in JSON, so it is always parsed leniently.
_FORMATS: dict[str, Format] = {".json": "jsonc", ".jsonc": "jsonc", ".toml": "toml", ".yml": "yaml", ".yaml": "yaml"}
_SECRET_NAME = re.compile(
    r"(?i)key(?!word|bind|map)|token|secret|passw|passphrase|auth(?!or\b)|credential|cookie|headers?\b|env\b|environ"
)
_ASSIGNED = re.compile(r"(?i)(?:key|token|secret|passw\w*|auth\w*)=([^\s&\"']+)")
_AFTER_FLAG = re.compile(r"(?i)(?<!\S)--[\w-]{0,30}(?:key|token|secret|password)[ \t]+[\"']?([^\s\"'-][^\s\"']*)")
# The parsers skip a setting that is commented out, so this pattern finds those.
_IN_COMMENT = re.compile(
    r"""(?m)^[ \t]*(?:#|//)[ \t#-]*["']?([\w.-]+)["']?[ \t]*[:=][ \t]*["']?([^\s"',]+)["',]*[ \t]*$"""
)
_HARMLESS = re.compile(r"(?i).{0,3}|true|false|\d{1,6}|\$\{?[\w:]+\}?|\{(?:env|file):.*\}")
_MAX_VALUES = 100_000
_MAX_SECRETS = 500


def format_of(path: str) -> Format:
    return _FORMATS.get(os.path.splitext(path)[1].lower(), "text")


def masked(text: str, path: str) -> str:
    """Raises `ParseError` if the secrets cannot be found reliably. The file must then not be shown to a model."""
    commented = [value for name, value in _IN_COMMENT.findall(text) if _SECRET_NAME.search(name)]
    found = {*_secrets(formats.parse(text, format_of(path))), *commented}
    found = {each for each in found if not _HARMLESS.fullmatch(each)}
    if len(found) > _MAX_SECRETS:
        raise ParseError(f"it has over {_MAX_SECRETS} of them", 1)
    for secret in sorted(found, key=len, reverse=True):
        spellings = {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
        if not any(each in text for each in spellings) and MASK not in secret:
            raise ParseError("a secret is spelled in a way that sla cannot hide", 1)
        for spelling in spellings:
            text = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", MASK, text)
    return text


def masked_header(text: str) -> str:
    """Masks the front matter of a subagent's file if it defines MCP servers, which may have API keys."""
    block = frontmatter_block.split(text)
    if not (block and re.search(r"(?i)mcp.?servers", block.head)):
        return text
    return block.opening + masked(block.head, "header.yml") + block.closing + block.body


def _secrets(settings: object) -> Iterator[str]:
    waiting: list[tuple[object, bool]] = [(settings, False)]
    for _ in range(_MAX_VALUES):  # The loop is bounded because a YAML alias can refer to itself.
        if not waiting:
            return
        value, is_secret = waiting.pop()
        if isinstance(value, dict):
            waiting += [(each, is_secret or bool(_SECRET_NAME.search(str(key)))) for key, each in value.items()]
        elif isinstance(value, list):
            waiting += [(each, is_secret or _is_secret_flag(before)) for before, each in pairwise(["", *value])]
        elif isinstance(value, str) and is_secret:
            yield value
        elif isinstance(value, str):
            yield from _ASSIGNED.findall(value) + _AFTER_FLAG.findall(value)
        elif is_secret and type(value) is int and value >= 10**7:  # A smaller number is a setting like "max_tokens".
            yield str(value)
    raise ParseError(f"it has over {_MAX_VALUES:,} values", 1)


def _is_secret_flag(word: object) -> bool:
    """Whether this command-line argument is an option whose value is a secret."""
    if not isinstance(word, str) or not word.startswith("-"):
        return False
    return word in ("-e", "-H") or bool(_SECRET_NAME.search(word))

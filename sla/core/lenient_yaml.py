"""Reads a forgiving subset of YAML, in which every scalar is text.

Real memory files break YAML's rules (`description: Rule: no floats`) or would lose text to them
(`description: fixed in PR #412`), so a YAML library cannot read them.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sla.core.errors import ParseError
from sla.core.screen import clean

# Keys that are nested deeper than this are read as plain text.
MAX_DEPTH = 8
# The values of these keys are prose, so a `#` or a bracket in them is not syntax.
_FREE_TEXT_KEYS = ("name", "description", "title")

_KEY = re.compile(r"""(\s*+)["']?(\w(?: *+[\w.-])*+)["']?\s*+:(?:\s++(.*\S)?)?\s*+\Z""", re.DOTALL)
_LIST_ITEM = re.compile(r"\s*+-\s")
_BLOCK_SCALAR = re.compile(r"[|>][-+\d]*+(?:\s++#.*)?")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'""", re.DOTALL)
_ONLY_COMMENTS = re.compile(r"(?:\s++#.*+)*+")
_TOKEN = re.compile(r"\s++#.*|\s++|[^][{},:\s]+|.")
_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|U(00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4})|.)|\n", re.DOTALL)
_YAML_ONLY_ESCAPES = {"\\\n": "", "\n": " ", "\\ ": " ", "\\_": "\xa0"}

NumberedLine = tuple[int, str]


@dataclass
class YamlEntry:
    """A `key: text` line, with the lines below it that belong to it. A line that has no key gets an empty one."""

    indent: str
    key: str
    text: str
    number: int
    below: list[NumberedLine] = field(default_factory=list)

    @property
    def end(self) -> int:
        """The number of the first line after the entry. Trailing comments do not belong to it."""
        numbers = [number for number, line in self.below if not _is_comment(line)]
        return max(numbers, default=self.number) + 1

    @property
    def has_inline_value(self) -> bool:
        return bool(self.text) and not _is_comment(self.text)


def entries(lines: Iterable[NumberedLine]) -> list[YamlEntry]:
    """Group the lines by the outermost keys among them."""
    found: list[YamlEntry] = []
    for number, line in lines:
        if not line.strip():
            continue
        if found and _continues(found[-1], line):
            found[-1].below.append((number, line))
        elif not _is_comment(line):
            match = _KEY.match(line)
            indent, key, text = match.groups("") if match else ("", "", "")
            found.append(YamlEntry(indent, key.lower(), text, number))
    return found


def mapping(lines: Iterable[NumberedLine], depth: int = 0) -> dict[str, Any]:
    """Parse the lines as a mapping with lower-case keys, or raise a `ParseError`."""
    found = entries(lines)
    for entry in found:
        if not entry.key:
            raise ParseError("expected `key: value` in the front matter", entry.number)
    return {entry.key: _value(entry, depth) for entry in found}


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _continues(entry: YamlEntry, line: str) -> bool:
    return _indent(line) > len(entry.indent) or bool(_LIST_ITEM.match(line)) or line.lstrip().startswith("]")


def _value(entry: YamlEntry, depth: int) -> Any:
    text = entry.text
    below = entry.below
    if _BLOCK_SCALAR.fullmatch(text):
        return " ".join(line.strip() for _, line in below)

    is_free_text = entry.key in _FREE_TEXT_KEYS
    may_nest = not is_free_text and depth < MAX_DEPTH
    first = next((index for index, (_, line) in enumerate(below) if not _is_comment(line)), None)
    if first is not None and not entry.has_inline_value:
        text = ""
        below = below[first:]
        _, first_line = below[0]
        if _LIST_ITEM.match(first_line):
            return [_scalar(item, entry.number) for item in _dashed_items([line for _, line in below])]
        if may_nest and _KEY.match(first_line):
            return mapping(below, depth + 1)

    text = "\n".join([text, *(line.strip() for _, line in below)]).strip()
    if text.startswith(("[", "{")):
        if "]" not in text and "}" not in text:
            raise _unclosed_bracket(entry)
        if may_nest and text.startswith("["):
            return [_scalar(item, entry.number) for item in _bracketed_items(text, entry)]
        if may_nest:
            return mapping([(entry.number, item) for item in _bracketed_items(text, entry)], depth + 1)
    return _scalar(text, entry.number, is_free_text=is_free_text)


def _dashed_items(lines: list[str]) -> list[str]:
    """Split a list that has a dash before each item."""
    items: list[list[str]] = []
    indent = _indent(lines[0])
    is_quote_open = False
    for line in lines:
        # A dash that is indented too far still starts an item, unless it lies within a quote of several lines.
        if _LIST_ITEM.match(line) and (_indent(line) <= indent or not is_quote_open):
            text = line.strip().removeprefix("-").strip()
            items.append([text])
            is_quote_open = text.startswith(("'", '"')) and not _QUOTED.match(text)
        else:
            items[-1].append(line.strip())
    return ["\n".join(item).strip() for item in items]


def _bracketed_items(text: str, entry: YamlEntry) -> list[str]:
    """Split `[...]` or `{...}` at its outermost commas. A quote counts only at the start of a value."""
    items: list[list[str]] = [[]]
    position = 1
    depth = 1
    is_at_value = True
    while position < len(text):
        match = _QUOTED.match(text, position) if is_at_value else None
        match = match or _TOKEN.match(text, position)
        assert match
        token = match[0]
        position = match.end()
        if token[0].isspace():
            if not _is_comment(token):
                items[-1].append(token)
            continue
        if token in ("[", "{"):
            depth += 1
        elif token in ("]", "}"):
            depth -= 1
        if depth == 0:
            joined = ["".join(tokens).strip() for tokens in items]
            return [item for item in joined if item]
        if token == "," and depth == 1:
            items.append([])
        else:
            items[-1].append(token)
        ends_key = token == ":" and text[position : position + 1].isspace()
        is_at_value = ends_key or token in ("[", "{", ",")
    raise _unclosed_bracket(entry)


def _unclosed_bracket(entry: YamlEntry) -> ParseError:
    return ParseError(f"the bracket after `{entry.key}:` is never closed", entry.number)


def _scalar(text: str, number: int, *, is_free_text: bool = False) -> str:
    quoted = _QUOTED.match(text)
    if quoted and _ONLY_COMMENTS.fullmatch(text, quoted.end()):
        return _unquoted(quoted[0])
    if text.startswith('"') and '"' not in text[1:]:
        raise ParseError("a quote in the front matter is never closed", number)
    comment = r"\n#.*" if is_free_text else r"(?:^|\s)#.*"
    return re.sub(comment, "", text).strip().replace("\n", " ")


def _unquoted(quoted: str) -> str:
    inside = quoted[1:-1].replace("\n", " ")
    if quoted.startswith("'"):
        return inside.replace("''", "'")
    try:
        # An escape can spell a secret or an invisible character, so the value is cleaned again.
        return clean(json.loads(_ESCAPE.sub(_as_json_escape, quoted), strict=False))
    except ValueError:
        return inside


def _as_json_escape(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    if code:
        return json.dumps(chr(int(code, 16)))[1:-1]
    return _YAML_ONLY_ESCAPES.get(escape[0], escape[0])

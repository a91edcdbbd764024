"""The front matter of a fact file.

This reads a forgiving subset of YAML by itself. The hook cannot import a YAML library, and real memory files break
YAML's rules (`description: Rule: no floats`) or lose text to them (`description: fixed in PR #412`).
"""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from sla.agents.splice.lines import newline_of
from sla.core.errors import ParseError
from sla.core.screen import clean
from sla.runtime.screening import visible

# Any blank counts as a space, since text that was copied from a page has no-break ones.
_OPENING = re.compile(r"\s*+---[^\S\n]*+\n")
_BLOCK = re.compile(_OPENING.pattern + r"(.*?)^(?:---|\.\.\.)[^\S\n]*+(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"""(\s*+)["']?(\w(?: *+[\w.-])*+)["']?\s*+:(?:\s++(.*\S)?)?\s*+\Z""", re.DOTALL)
_ITEM = re.compile(r"\s*+-\s")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'""", re.DOTALL)
_TOKEN = re.compile(r"\s++#.*|\s++|[^][{},:\s]+|.")
_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|U(00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4})|.)|\n", re.DOTALL)
_NOT_JSON = {"\\\n": "", "\n": " ", "\\ ": " ", "\\_": "\xa0"}
_FREE_TEXT = ("name", "description", "title")
# Keys that lie deeper are read as plain text.
MAX_DEPTH = 8

Lines = list[tuple[int, str]]


class _Entry(NamedTuple):
    """A key's line, with its number and the lines that belong to it. A line with no key has the key ""."""

    indent: str
    key: str
    text: str
    number: int
    below: Lines

    @property
    def end(self) -> int:
        """Comments after its last line are not its own."""
        return max((number for number, line in self.below if not _is_comment(line)), default=self.number) + 1


def split(text: str) -> tuple[dict[str, Any], str]:
    """The keys and the body. Keys below `metadata` count as top-level ones, since both forms are in use."""
    if not _OPENING.match(text):
        return {}, text
    block = _BLOCK.match(text)
    if not block:
        raise ParseError("the front matter is never closed by a `---` line", 1)
    first = text.count("\n", 0, block.start(1)) + 1
    keys = _mapping(enumerate(block[1].splitlines(), first), 0)
    nested = keys.pop("metadata", None)
    return {**(nested if isinstance(nested, dict) else {}), **keys}, text[block.end() :]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _entries(lines: Iterable[tuple[int, str]]) -> list[_Entry]:
    entries: list[_Entry] = []
    for number, line in lines:
        if not line.strip():
            continue
        if entries and (_indent(line) > len(entries[-1].indent) or _ITEM.match(line) or line.lstrip()[0] == "]"):
            entries[-1].below.append((number, line))
        elif not _is_comment(line):
            indent, key, text = match.groups("") if (match := _KEY.match(line)) else ("", "", "")
            entries.append(_Entry(indent, key.lower(), text, number, []))
    return entries


def _mapping(lines: Iterable[tuple[int, str]], depth: int) -> dict[str, Any]:
    entries = _entries(lines)
    if stray := next((entry for entry in entries if not entry.key), None):
        raise ParseError("expected `key: value` in the front matter", stray.number)
    return {entry.key: _value(entry, depth) for entry in entries}


def _value(entry: _Entry, depth: int) -> Any:
    _, key, text, number, below = entry
    if re.fullmatch(r"[|>][-+\d]*+(?:\s++#.*)?", text):
        return " ".join(line.strip() for _, line in below)
    has_structure = key not in _FREE_TEXT and depth < MAX_DEPTH
    start = next((n for n, (_, line) in enumerate(below) if not _is_comment(line)), None)
    if start is not None and (not text or _is_comment(text)):
        text, below = "", below[start:]
        if _ITEM.match(below[0][1]):
            return [_scalar(item, number) for item in _dashed([line for _, line in below])]
        if has_structure and _KEY.match(below[0][1]):
            return _mapping(below, depth + 1)
    text = "\n".join([text, *(line.strip() for _, line in below)]).strip()
    if text[:1] in ("[", "{"):
        if not re.search(r"[]}]", text):
            raise ParseError(f"the bracket after `{key}:` is never closed", number)
        if has_structure and text[0] == "[":
            return [_scalar(item, number) for item in _bracketed(text, entry)]
        if has_structure:
            return _mapping([(number, item) for item in _bracketed(text, entry)], depth + 1)
    return _scalar(text, number, comments=key not in _FREE_TEXT)


def _dashed(lines: list[str]) -> list[str]:
    items: list[list[str]] = []
    indent, is_open = _indent(lines[0]), False
    for line in lines:
        # A dash that is out of line still starts an item, unless a quote runs over several lines.
        if _ITEM.match(line) and (_indent(line) <= indent or not is_open):
            items.append([first := line.strip()[1:].strip()])
            is_open = first.startswith(("'", '"')) and not _QUOTED.match(first)
        else:
            items[-1].append(line.strip())
    return ["\n".join(item).strip() for item in items]


def _bracketed(text: str, entry: _Entry) -> list[str]:
    """What stands between the commas of `[...]` or `{...}`. A quote counts only where a value starts."""
    items: list[list[str]] = [[]]
    at, depth, may_quote = 1, 1, True
    while match := (may_quote and _QUOTED.match(text, at)) or _TOKEN.match(text, at):
        token, at = match[0], match.end()
        depth += {"[": 1, "{": 1, "]": -1, "}": -1}.get(token, 0)
        if not depth:
            return [item for tokens in items if (item := "".join(tokens).strip())]
        if token == "," and depth == 1:
            items.append([])
        elif not (token[0].isspace() and token.strip()):
            items[-1].append(token)
        if not token[0].isspace():
            may_quote = token in ("[", "{", ",") or (token == ":" and text[at : at + 1].isspace())
    raise ParseError(f"the bracket after `{entry.key}:` is never closed", entry.number)


def _scalar(text: str, number: int, *, comments: bool = True) -> str:
    quoted = _QUOTED.match(text)
    if quoted and re.fullmatch(r"(?:\s++#.*+)*+", text[quoted.end() :]):
        if text[0] == "'":
            return quoted[0][1:-1].replace("''", "'").replace("\n", " ")
        try:
            # An escape can spell what the file's text hid.
            return clean(json.loads(_ESCAPE.sub(_as_json, quoted[0]), strict=False))
        except ValueError:
            return quoted[0][1:-1].replace("\n", " ")
    if text[:1] == '"' and '"' not in text[1:]:
        raise ParseError("a quote in the front matter is never closed", number)
    return re.sub(r"(?:^|\s)#.*" if comments else r"\n#.*", "", text).strip().replace("\n", " ")


def _as_json(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return json.dumps(chr(int(code, 16)))[1:-1] if code else _NOT_JSON.get(escape[0], escape[0])


def to_yaml(value: str | bool | list[str]) -> str:
    """The value as YAML that every reader takes for the same text."""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, list):
        return "[" + ", ".join(_quoted(item) if "," in item else to_yaml(item) for item in value) + "]"
    plain = re.fullmatch(r"[^\W\d][\w .,;()/+-]*(?<! )", value)
    keyword = value.lower() in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    return value if plain and not keyword else _quoted(value)


def _quoted(text: str) -> str:
    # YAML allows these two only as escapes.
    return json.dumps(text, ensure_ascii=False).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


def set_key(text: str, key: str, value: str | bool | list[str] | None) -> str:
    """Set a key below `metadata`, or remove it with None. Every other line stays as it is."""
    newline = newline_of(text)
    # The reader does not see hidden characters, so where the front matter has any they must go.
    if (shown := _BLOCK.match(visible(text))) and not text.replace("\r\n", "\n").startswith(shown[0]):
        text = shown.string.replace("\n", newline)
    if not (block := _BLOCK.match(text)):
        return text if value is None else set_key(f"---{newline}---{newline}{text}", key, value)
    lines = block[1].splitlines(keepends=True)
    top = _entries(enumerate(block[1].splitlines()))
    metadata = next((entry for entry in reversed(top) if entry.key == "metadata"), None)
    inner = _entries(metadata.below) if metadata and _is_comment(metadata.text or "#") else []
    is_block = all(entry.key for entry in inner) and bool(metadata and _is_comment(metadata.text or "#"))
    found = [entry for entry in (inner if is_block else []) + top if entry.key == key]
    at, lead = len(lines), top[-1].indent if top else ""
    if metadata and not is_block:
        # `metadata: {...}`: a top-level key outranks it.
        written = metadata.text + "".join(line for _, line in metadata.below)
        value = "" if value is None and key in written.lower() else value
    if found:
        at, lead = found[-1].number, found[-1].indent
    elif metadata and is_block:
        at, lead = metadata.end, inner[-1].indent if inner else metadata.indent + "  "
    elif not metadata:
        lead = f"{lead}metadata:{newline}{lead}  "
    for entry in found:
        lines[entry.number : entry.end] = [""] * (entry.end - entry.number)
    if value is not None:
        lines.insert(at, f"{lead}{key}: {to_yaml(value)}{newline}")
    return text[: block.start(1)] + "".join(lines) + text[block.end(1) :]

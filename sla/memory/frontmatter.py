"""The front matter of a fact file.

This reads a forgiving subset of YAML by itself. The hook cannot import a YAML library, and real memory files break
YAML's rules (`description: Rule: no floats`) or lose text to them (`description: fixed in PR #412`).
"""

import json
import re
from typing import Any

from sla.core.errors import ParseError
from sla.core.screen import clean
from sla.core.splice.lines import newline_of

_BLOCK = re.compile(r"\s*---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"""([ \t]*)["']?(\w[\w .-]*?)["']?[ \t]*:(?:[ \t]+(.*?))?[ \t]*\r?$""")
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'"""
_FREE_TEXT = ("name", "description", "title")


def split(text: str) -> tuple[dict[str, Any], str]:
    """The keys and the body. Keys below `metadata` count as top-level ones, since both forms are in use."""
    if not re.match(r"\s*---[ \t]*\r?\n", text):
        return {}, text
    block = _BLOCK.match(text)
    if not block:
        raise ParseError("the front matter is never closed by a `---` line", 1)
    first = text.count("\n", 0, block.start(1)) + 1
    keys = _mapping(list(enumerate(block[1].splitlines(), first)))
    nested = keys.pop("metadata", None)
    return {**(nested if isinstance(nested, dict) else {}), **keys}, text[block.end() :]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _mapping(lines: list[tuple[int, str]]) -> dict[str, Any]:
    entries: list[tuple[re.Match[str], int, list[tuple[int, str]]]] = []
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if entries and (_indent(line) > len(entries[-1][0][1]) or line.lstrip().startswith(("- ", "]"))):
            entries[-1][2].append((number, line))
        elif match := _KEY.match(line):
            entries.append((match, number, []))
        else:
            raise ParseError("expected `key: value` in the front matter", number)
    return {match[2].lower(): _value(match[2], match[3] or "", number, below) for match, number, below in entries}


def _value(key: str, text: str, number: int, below: list[tuple[int, str]]) -> Any:
    rest = [line.strip() for _, line in below]
    if re.fullmatch(r"[|>][-+\d]*", text):
        return " ".join(rest)
    if rest and (not text or text.startswith("#")):
        if rest[0].startswith("- "):
            return [_scalar(line[2:].strip(), number) for line in rest if line.startswith("- ")]
        if _KEY.match(rest[0]) and key not in _FREE_TEXT:
            return _mapping(below)
        text = ""
    text = " ".join([text, *rest]).strip()
    if text[:1] in ("[", "{"):
        if not re.search(r"[]}]", text):
            raise ParseError(f"the bracket after `{key}:` is never closed", number)
        if key not in _FREE_TEXT:
            return _flow(text, number)
    return _scalar(text, number, comments=key not in _FREE_TEXT)


def _flow(text: str, number: int) -> Any:
    inner = text[1 : max(text.rfind("]"), text.rfind("}"))]
    items = [item.strip() for item in re.findall(rf"(?:{_QUOTED}|\[[^]]*\]|{{[^}}]*}}|[^,])+", inner) if item.strip()]
    return [_scalar(item, number) for item in items] if text[0] == "[" else _mapping([(number, i) for i in items])


def _scalar(text: str, number: int, *, comments: bool = True) -> str:
    if quoted := re.fullmatch(rf"({_QUOTED})(?:\s+#.*)?", text):
        if text[0] == "'":
            return quoted[1][1:-1].replace("''", "'")
        try:
            return clean(json.loads(quoted[1], strict=False))  # An escape can spell what the file's text hid.
        except ValueError:
            return quoted[1][1:-1]
    if text[:1] == '"' and '"' not in text[1:]:
        raise ParseError("a quote in the front matter is never closed", number)
    return re.sub(r"(?:^|\s)#.*", "", text).strip() if comments else text


def spell(value: str | bool | list[str]) -> str:
    """The value as YAML that every reader takes for the same text."""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, list):
        return "[" + ", ".join(json.dumps(i, ensure_ascii=False) if "," in i else spell(i) for i in value) + "]"
    plain = re.fullmatch(r"[^\W\d][\w .,;()/+-]*(?<! )", value)
    keyword = value.lower() in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    return value if plain and not keyword else json.dumps(value, ensure_ascii=False)


def set_key(text: str, key: str, value: str | bool | list[str] | None) -> str:
    """Set a key below `metadata`, or remove it with None. Every other line stays as it is."""
    newline, block = newline_of(text), _BLOCK.match(text)
    if not block:
        return text if value is None else set_key(f"---{newline}---{newline}{text}", key, value)
    lines = block[1].splitlines(keepends=True)
    heads = [(n, match) for n, line in enumerate(lines) if (match := _KEY.match(line.rstrip("\r\n")))]
    top = {match[2]: (n, match) for n, match in heads if not match[1]}
    at, indent = len(lines), ""
    found = top.get(key)
    if "metadata" in top and not (top["metadata"][1][3] or "#").startswith("#"):
        # `metadata: {...}` on one line: a top-level key outranks it.
        value = "" if value is None and key in top["metadata"][1][3] else value
    elif "metadata" in top:
        start = top["metadata"][0]
        at = _end_of_entry(lines, start)
        inner = [(n, match) for n, match in heads if start < n < at]
        indent = inner[0][1][1] if inner else "  "
        found = found or next(((n, match) for n, match in inner if (match[1], match[2]) == (indent, key)), None)
    elif not found and value is not None:
        lines.append(f"metadata:{newline}")
        at, indent = len(lines), "  "
    if found:
        at, indent = found[0], found[1][1]
        del lines[at : _end_of_entry(lines, at)]
    if value is not None:
        lines.insert(at, f"{indent}{key}: {spell(value)}{newline}")
    return text[: block.start(1)] + "".join(lines) + text[block.end(1) :]


def _end_of_entry(lines: list[str], start: int) -> int:
    end = start + 1
    for number, line in enumerate(lines[end:], end):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if _indent(line) < _indent(lines[start]) + (not line.lstrip().startswith("- ")):
            break
        end = number + 1
    return end

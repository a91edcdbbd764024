"""Insertions into the top-level keys of a YAML file.

YAML has many ways to write one thing. Each edit proposes a few splices and takes the first that loads as exactly the
data it wants, so a layout that it does not understand is refused and never damaged.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sla.core.errors import ParseError
from sla.core.lines import cut, cut_lines, insert, line_end, line_number, line_start, newline_of

Memo = dict[str, Any]
ADDED = "  # added by sla"
OVERRIDDEN = "  # sla replaced:"
# A formatter may change the space before a comment.
_OVERRIDDEN = re.compile(r"[ \t]+# sla replaced:")
_ABSENT = object()


def _with_yaml(function: str, text: str) -> Any:
    import yaml

    from sla.core import safe_yaml

    try:
        return safe_yaml.run(getattr(yaml, function), text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        reason = getattr(error, "problem", None) or " ".join(str(error).split())
        if opened := getattr(error, "context_mark", None):
            reason += f" ({getattr(error, 'context', '')} that starts on line {opened.line + 1})"
        raise ParseError(reason, min(mark.line, text.rstrip().count("\n")) + 1 if mark else 1) from error


def load(text: str) -> dict[str, Any]:
    data = _with_yaml("load", text)
    if not isinstance(data, dict | None):
        raise ParseError("expected lines of the form `key: value`", _with_yaml("compose", text).start_mark.line + 1)
    return data or {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


@dataclass(frozen=True)
class _Member:
    """Where a top-level key, its colon and its value are."""

    start: int
    after_colon: int
    node: Any

    @classmethod
    def find(cls, text: str, key: str) -> "_Member | None":
        root = _with_yaml("compose", text)
        for name, node in reversed(root.value if root and root.id == "mapping" else []):
            if name.value == key:
                return cls(name.start_mark.index, text.find(":", name.end_mark.index) + 1, node)
        return None

    def has_comment(self, text: str, comment: str) -> bool:
        return comment.strip() in text[self.after_colon : line_end(text, self.after_colon)]


def _span(node: Any) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index


def _choose(text: str, key: str, wanted: Any, candidates: Iterable[str]) -> str:
    """The first candidate in which `key` has the wanted value and everything else is as it was."""
    if bare := re.search("\r(?!\n)|[\x85\u2028\u2029]", text):
        raise ParseError(
            "a line ends with neither LF nor CRLF, so save the file with those", line_number(text, bare.start())
        )
    others = {name: value for name, value in load(text).items() if name != key}
    for candidate in candidates:
        try:
            data = load(candidate)
        except ParseError:
            continue
        value = data.pop(key, _ABSENT)
        same = as_list(None if value is _ABSENT else value) == wanted if isinstance(wanted, list) else value == wanted
        if same and repr(data) == repr(others):
            return candidate
    member = _Member.find(text, key)
    line = line_number(text, member.start if member else 0)
    raise ParseError(f"sla cannot edit `{key}` as it is written here, so write it as a plain `{key}: value`", line)


def _with_key(text: str, key: str, value: str) -> Iterator[str]:
    """A new key on a line of its own: last if that works, else first."""
    newline, root = newline_of(text), _with_yaml("compose", text)
    first = root.value[0][0].start_mark if root and root.id == "mapping" and root.value else None
    if root and root.id == "mapping" and root.flow_style:
        yield insert(text, (root.start_mark.index + 1, f"{newline} {key}: {value},{ADDED}{newline}"))
    line = f"{' ' * first.column if first else ''}{key}: {value}{ADDED}"
    yield text + newline + line if text and not text.endswith("\n") else text + line + newline
    if first:
        yield insert(text, (line_start(text, first.index), line + newline))


def _without_key(text: str, member: _Member) -> Iterator[str]:
    start = line_start(text, member.start)
    if text[:start].rstrip("\r\n").endswith("{") and _with_yaml("compose", text).flow_style:
        yield cut(text, (len(text[:start].rstrip("\r\n")), text.find("\n", member.start) + 1))
    yield cut_lines(text, member.start, member.start)


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class YamlItem:
    """Add a string to `key`, which may be missing, empty, a single value or a list."""

    key: str
    value: str
    signed: bool = False

    def is_in(self, text: str) -> bool:
        return self.value in as_list(load(text).get(self.key))

    def add(self, text: str) -> tuple[str, Memo]:
        old = load(text).get(self.key)
        member, item = _Member.find(text, self.key), _quoted(self.value)
        candidates = self._with_item(text, member, item) if member else _with_key(text, self.key, f"[{item}]")
        was = "missing" if not member else "list" if isinstance(old, list) else "empty" if old is None else "single"
        return _choose(text, self.key, [*as_list(old), self.value], candidates), {"was": was}

    def _with_item(self, text: str, member: _Member, item: str) -> Iterator[str]:
        node = member.node
        start, end = _span(node)
        # The new line takes over the ending of the one above it, so in a file with two kinds it must give the same.
        last = _end_of_last_line(text, _span(node.value[-1])[1] if node.id == "sequence" and node.value else end)
        newline = newline_of(text[last:] or text)
        if node.tag.endswith(":null"):
            yield insert(text, (member.after_colon, f" [{item}]{OVERRIDDEN}"))
        elif node.id == "scalar":
            yield insert(text, (start, "["), (end, f", {item}]"))
            dash = f"{newline}{' ' * (member.start - line_start(text, member.start))}-"
            yield insert(text, (member.after_colon, dash), (last, f"{dash} {item}"))
        elif node.id == "sequence" and node.flow_style:
            yield insert(text, (_span(node.value[-1])[1], f", {item}") if node.value else (start + 1, item))
        elif node.id == "sequence":
            last_dash = text.rfind("-", 0, _span(node.value[-1])[0])
            line = f"{text[line_start(text, last_dash) : last_dash]}- {item}"
            yield insert(text, (last, newline + line))

    def remove(self, text: str, memo: Memo | None) -> str:
        member, items = _Member.find(text, self.key), list(as_list(load(text).get(self.key)))
        if not member or self.value not in items:
            return text
        index = len(items) - 1 - items[::-1].index(self.value)
        del items[index]
        return _choose(text, self.key, items, self._without_item(text, member, index, (memo or {}).get("was")))

    def _without_item(self, text: str, member: _Member, index: int, was: str | None) -> Iterator[str]:
        node = member.node
        spans = [_span(item) for item in node.value] if node.id == "sequence" else [_span(node)]
        (start, end), (opening, closing) = spans[index], _span(node)
        if len(spans) == 1 and (comment := _OVERRIDDEN.match(text, closing)):
            yield cut(text, (member.after_colon, comment.end()))
        if len(spans) == 1 and (was == "missing" or member.has_comment(text, ADDED) or node.id == "scalar"):
            yield from _without_key(text, member)
        if node.id == "sequence" and node.flow_style:
            if was == "single" and (len(spans), index) == (2, 1):
                yield cut(text, (opening, opening + 1), (spans[0][1], closing))
            if index and "#" not in text[spans[index - 1][1] : start]:
                yield cut(text, (spans[index - 1][1], end))
            comma = re.compile(r"\s*,").match(text, end)
            yield cut(text, (start, comma.end() if comma else end))
        else:
            rest = cut_lines(text, start, end)
            dash = re.compile(r"\r?\n *-").match(rest, member.after_colon)
            if was == "single" and len(spans) == 2 and dash:
                yield cut(rest, dash.span())
            yield rest


def _end_of_last_line(text: str, end: int) -> int:
    """A block scalar ends after its line break; every other value ends before it."""
    if text[end - 1] == "\n":
        return len(text[:end].removesuffix("\n").removesuffix("\r"))
    return line_end(text, end)


@dataclass(frozen=True)
class YamlValue:
    """Make `key` hold `value`. A value that the user had stays on the line, behind a comment mark."""

    key: str
    value: str | bool
    signed = True

    def is_in(self, text: str) -> bool:
        return load(text).get(self.key) == self.value

    def add(self, text: str) -> tuple[str, Memo]:
        member, value = _Member.find(text, self.key), _quoted(self.value)
        if not member:
            return _choose(text, self.key, self.value, _with_key(text, self.key, value)), {}
        # The old value may go on below its key.
        start, end = member.after_colon, _span(member.node)[1]
        more = [(start + match.end(), "#sla ") for match in re.finditer(r"\n(?=.)", text[start:end], re.DOTALL)]
        return _choose(text, self.key, self.value, [insert(text, (start, f" {value}{OVERRIDDEN}"), *more)]), {}

    def remove(self, text: str, memo: Memo | None) -> str:
        if not self.is_in(text):
            return text
        restored, member = without_value(text, self.key), _Member.find(text, self.key)
        if restored == text and member and memo is not None:  # Its comment is gone, but the record says it is ours.
            return _choose(text, self.key, _ABSENT, _without_key(text, member))
        return restored


def was_added(text: str, key: str) -> bool:
    member = _Member.find(text, key)
    return bool(member and member.has_comment(text, ADDED))


def without_value(text: str, key: str) -> str:
    """The text before any `YamlValue` for `key`, found by its comment alone."""
    member = _Member.find(text, key)
    if not member:
        return text
    end = _span(member.node)[1]
    if comment := _OVERRIDDEN.match(text, end):
        below = re.compile(r"[^\n]*(?:\n#sla [^\n]*)*").match(text, comment.end())
        assert below, "the pattern matches anywhere"
        return text[: member.after_colon] + below.group().replace("\n#sla ", "\n") + text[below.end() :]
    if member.has_comment(text, ADDED):
        return _choose(text, key, _ABSENT, _without_key(text, member))
    return text


@dataclass(frozen=True)
class YamlPrefix:
    """Put text at the start of the string that `key` holds, so that the user's own part stays theirs to edit."""

    key: str
    prefix: str
    signed = True

    def is_in(self, text: str) -> bool:
        return str(load(text).get(self.key)).startswith(self.prefix)

    def add(self, text: str) -> tuple[str, Memo]:
        position, prefix = self._place(text)
        wanted = self.prefix + str(load(text)[self.key])
        return _choose(text, self.key, wanted, [insert(text, (position, prefix))]), {}

    def remove(self, text: str, memo: Memo | None) -> str:
        if not self.is_in(text):
            return text
        position, prefix = self._place(text)
        return cut(text, (position, position + len(prefix))) if text.startswith(prefix, position) else text

    def _place(self, text: str) -> tuple[int, str]:
        """Where the string's content starts, and the prefix as that style of string spells it."""
        member = _Member.find(text, self.key)
        if not member or member.node.id != "scalar":
            raise ParseError(f"`{self.key}` must be text", line_number(text, member.start if member else 0))
        start, style = _span(member.node)[0], member.node.style
        if style == "'":
            return start + 1, self.prefix.replace("'", "''")
        if style == '"':
            return start + 1, _quoted(self.prefix)[1:-1]
        if style in ("|", ">"):
            below = text[line_end(text, start) :]
            return len(text) - len(below.lstrip()), self.prefix
        return start, self.prefix

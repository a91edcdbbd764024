"""Inserts values under the top-level keys of a YAML file.

YAML has many ways to write one thing. Each edit generates a few candidate texts and takes the first that loads as
exactly the wanted data, so an unusual layout is refused rather than damaged.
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
    """Call PyYAML's `load` or `compose`, and raise its errors as a `ParseError` with a line number."""
    # Every command loads the adapters, and few of them need PyYAML, which is slow to import.
    import yaml

    from sla.core import safe_yaml

    try:
        return safe_yaml.run(getattr(yaml, function), text)
    except yaml.YAMLError as error:
        reason = getattr(error, "problem", None) or " ".join(str(error).split())
        opened = getattr(error, "context_mark", None)
        if opened:
            reason += f" ({getattr(error, 'context', '')} that starts on line {opened.line + 1})"
        line = 1
        mark = getattr(error, "problem_mark", None)
        if mark:
            line += min(mark.line, text.rstrip().count("\n"))
        raise ParseError(reason, line) from error


def _root_mapping(text: str) -> Any:
    """Return PyYAML's node for the top-level mapping, or None if there is none."""
    root = _with_yaml("compose", text)
    return root if root and root.id == "mapping" else None


def load(text: str) -> dict[str, Any]:
    data = _with_yaml("load", text)
    if not isinstance(data, dict | None):
        raise ParseError("expected lines of the form `key: value`", _with_yaml("compose", text).start_mark.line + 1)
    return data or {}


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class _Member:
    """The positions of a top-level key and its colon, and PyYAML's node for its value."""

    start: int
    after_colon: int
    node: Any

    @classmethod
    def find(cls, text: str, key: str) -> "_Member | None":
        root = _root_mapping(text)
        if not root:
            return None
        for name, node in reversed(root.value):
            if name.value == key:
                return cls(name.start_mark.index, text.find(":", name.end_mark.index) + 1, node)
        return None

    def has_comment(self, text: str, comment: str) -> bool:
        return comment.strip() in text[self.after_colon : line_end(text, self.after_colon)]


def _span(node: Any) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index


def _choose(text: str, key: str, wanted: Any, candidates: Iterable[str]) -> str:
    """Return the first candidate in which `key` has the wanted value and every other key is unchanged."""
    odd_break = re.search("\r(?!\n)|[\x85\u2028\u2029]", text)
    if odd_break:
        line = line_number(text, odd_break.start())
        raise ParseError("a line ends with neither LF nor CRLF, so save the file with those", line)
    others = {name: value for name, value in load(text).items() if name != key}
    for candidate in candidates:
        try:
            data = load(candidate)
        except ParseError:
            continue
        value = data.pop(key, _ABSENT)
        if isinstance(wanted, list) and value is _ABSENT:
            value = []
        elif isinstance(wanted, list):
            value = as_list(value)
        # Comparing by `repr` also checks the order and the types, and works for NaN.
        if value == wanted and repr(data) == repr(others):
            return candidate
    member = _Member.find(text, key)
    line = line_number(text, member.start if member else 0)
    raise ParseError(f"sla cannot edit `{key}` as it is written here, so write it as a plain `{key}: value`", line)


def _with_key(text: str, key: str, value: str) -> Iterator[str]:
    """Yield candidates that have the new key on a line of its own: inside `{...}`, at the end, or at the start."""
    newline = newline_of(text)
    root = _root_mapping(text)
    if root and root.flow_style:
        yield insert(text, (root.start_mark.index + 1, f"{newline} {key}: {value},{ADDED}{newline}"))
    first_key = None
    indent = ""
    if root and root.value:
        first_key = root.value[0][0].start_mark
        indent = " " * first_key.column
    line = f"{indent}{key}: {value}{ADDED}"
    if text and not text.endswith("\n"):
        yield text + newline + line
    else:
        yield text + line + newline
    if first_key:
        yield insert(text, (line_start(text, first_key.index), line + newline))


def _without_key(text: str, member: _Member) -> Iterator[str]:
    """Yield candidates that undo `_with_key`."""
    above = text[: line_start(text, member.start)].rstrip("\r\n")
    if above.endswith("{") and _with_yaml("compose", text).flow_style:
        yield cut(text, (len(above), text.find("\n", member.start) + 1))
    yield cut_lines(text, member.start, member.start)


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class YamlItem:
    """Adds a string to the list under `key`, which may also be missing, empty or a single value."""

    key: str
    value: str
    signed: bool = False

    def is_in(self, text: str) -> bool:
        return self.value in as_list(load(text).get(self.key))

    def add(self, text: str) -> tuple[str, Memo]:
        old = load(text).get(self.key)
        member = _Member.find(text, self.key)
        item = _quoted(self.value)
        if member:
            candidates = self._with_item(text, member, item)
        else:
            candidates = _with_key(text, self.key, f"[{item}]")
        edited = _choose(text, self.key, [*as_list(old), self.value], candidates)
        return edited, {"was": _shape_of(member, old)}

    def _with_item(self, text: str, member: _Member, item: str) -> Iterator[str]:
        node = member.node
        start, end = _span(node)
        has_items = node.id == "sequence" and bool(node.value)
        last_start, last_end = _span(node.value[-1]) if has_items else (start, end)
        insert_at = _end_of_last_line(text, last_end)
        # In a file with mixed line endings, the new line must use that of the line above, or removal would change it.
        newline = newline_of(text[insert_at:] or text)
        if node.tag.endswith(":null"):
            yield insert(text, (member.after_colon, f" [{item}]{OVERRIDDEN}"))
        elif node.id == "scalar":
            yield insert(text, (start, "["), (end, f", {item}]"))
            indent = " " * (member.start - line_start(text, member.start))
            dash = f"{newline}{indent}-"
            yield insert(text, (member.after_colon, dash), (insert_at, f"{dash} {item}"))
        elif has_items and node.flow_style:
            yield insert(text, (last_end, f", {item}"))
        elif has_items:
            last_dash = text.rfind("-", 0, last_start)
            indent = text[line_start(text, last_dash) : last_dash]
            yield insert(text, (insert_at, f"{newline}{indent}- {item}"))
        elif node.id == "sequence":
            yield insert(text, (start + 1, item))

    def remove(self, text: str, memo: Memo | None) -> str:
        member = _Member.find(text, self.key)
        items = list(as_list(load(text).get(self.key)))
        if not member or self.value not in items:
            return text
        index = max(number for number, item in enumerate(items) if item == self.value)
        del items[index]
        was = memo.get("was") if memo else None
        return _choose(text, self.key, items, self._without_item(text, member, index, was))

    def _without_item(self, text: str, member: _Member, index: int, was: str | None) -> Iterator[str]:
        """Yield candidates without the item, starting with those that restore the value's original shape."""
        node = member.node
        items = node.value if node.id == "sequence" else [node]
        start, end = _span(items[index])
        opening, closing = _span(node)
        if len(items) == 1:
            comment = _OVERRIDDEN.match(text, closing)
            if comment:
                yield cut(text, (member.after_colon, comment.end()))
            if was == "missing" or member.has_comment(text, ADDED) or node.id == "scalar":
                yield from _without_key(text, member)

        was_single = was == "single" and len(items) == 2
        if node.id == "sequence" and node.flow_style:
            if index > 0:
                _, previous_end = _span(items[index - 1])
                if was_single:
                    yield cut(text, (opening, opening + 1), (previous_end, closing))
                if "#" not in text[previous_end:start]:
                    yield cut(text, (previous_end, end))
            comma = re.compile(r"\s*,").match(text, end)
            if comma:
                end = comma.end()
            yield cut(text, (start, end))
        else:
            rest = cut_lines(text, start, end)
            dash = re.compile(r"\r?\n *-").match(rest, member.after_colon)
            if was_single and dash:
                yield cut(rest, dash.span())
            yield rest


def _shape_of(member: _Member | None, value: Any) -> str:
    if not member:
        return "missing"
    if value is None:
        return "empty"
    return "list" if isinstance(value, list) else "single"


def _end_of_last_line(text: str, end: int) -> int:
    """Return where a value's last line ends. A block scalar's span includes its line break, and no other does."""
    if text[end - 1] == "\n":
        return len(text[:end].removesuffix("\n").removesuffix("\r"))
    return line_end(text, end)


@dataclass(frozen=True)
class YamlValue:
    """Sets `key` to `value`. The user's previous value is kept in a comment, so that it can be restored."""

    key: str
    value: str | bool
    signed = True

    def is_in(self, text: str) -> bool:
        return load(text).get(self.key) == self.value

    def add(self, text: str) -> tuple[str, Memo]:
        member = _Member.find(text, self.key)
        value = _quoted(self.value)
        if not member:
            return _choose(text, self.key, self.value, _with_key(text, self.key, value)), {}
        start = member.after_colon
        _, end = _span(member.node)
        pieces = [(start, f" {value}{OVERRIDDEN}")]
        # If the old value has more lines, each is commented out.
        for line_break in re.finditer(r"\n(?=.)", text[start:end], re.DOTALL):
            pieces.append((start + line_break.end(), "#sla "))
        return _choose(text, self.key, self.value, [insert(text, *pieces)]), {}

    def remove(self, text: str, memo: Memo | None) -> str:
        if not self.is_in(text):
            return text
        restored = without_value(text, self.key)
        member = _Member.find(text, self.key)
        if restored == text and member and memo is not None:
            # sla's comment is gone, but the install record shows that sla added the key.
            return _choose(text, self.key, _ABSENT, _without_key(text, member))
        return restored


def was_added(text: str, key: str) -> bool:
    """Whether the key has the comment that says that sla added it."""
    member = _Member.find(text, key)
    return bool(member and member.has_comment(text, ADDED))


def without_value(text: str, key: str) -> str:
    """Undo any `YamlValue` for `key`, going only by sla's comments."""
    member = _Member.find(text, key)
    if not member:
        return text
    end = _span(member.node)[1]
    comment = _OVERRIDDEN.match(text, end)
    if comment:
        below = re.compile(r"[^\n]*(?:\n#sla [^\n]*)*").match(text, comment.end())
        assert below, "the pattern matches anywhere"
        return text[: member.after_colon] + below.group().replace("\n#sla ", "\n") + text[below.end() :]
    if member.has_comment(text, ADDED):
        return _choose(text, key, _ABSENT, _without_key(text, member))
    return text


@dataclass(frozen=True)
class YamlPrefix:
    """Puts a prefix before the string under `key`. The user can still edit the rest of the string."""

    key: str
    prefix: str
    signed = True

    def is_in(self, text: str) -> bool:
        return str(load(text).get(self.key)).startswith(self.prefix)

    def add(self, text: str) -> tuple[str, Memo]:
        position, prefix = self._insertion(text)
        wanted = self.prefix + str(load(text)[self.key])
        return _choose(text, self.key, wanted, [insert(text, (position, prefix))]), {}

    def remove(self, text: str, memo: Memo | None) -> str:
        if not self.is_in(text):
            return text
        position, prefix = self._insertion(text)
        if not text.startswith(prefix, position):
            return text
        return cut(text, (position, position + len(prefix)))

    def _insertion(self, text: str) -> tuple[int, str]:
        """Return where the string's content starts, and the prefix escaped for that style of string."""
        member = _Member.find(text, self.key)
        if not member or member.node.id != "scalar":
            raise ParseError(f"`{self.key}` must be text", line_number(text, member.start if member else 0))
        start, _ = _span(member.node)
        style = member.node.style
        if style == "'":
            return start + 1, self.prefix.replace("'", "''")
        if style == '"':
            return start + 1, _quoted(self.prefix)[1:-1]
        if style in ("|", ">"):
            below = text[line_end(text, start) :]
            return len(text) - len(below.lstrip()), self.prefix
        return start, self.prefix

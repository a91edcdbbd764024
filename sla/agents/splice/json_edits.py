"""Insertions into JSON and JSONC, in the file's own indentation and line endings."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sla.agents.splice import json_tree
from sla.agents.splice.json_tree import Entry, Node
from sla.core.errors import ParseError
from sla.core.lines import cut, indent_at, insert, line_end, line_number, newline_of

Memo = dict[str, Any]
# One edit looks at the same text many times.
_parsed = lru_cache(maxsize=2)(json_tree.parse)


@dataclass(frozen=True)
class JsonItem:
    """Append `value` to the array at `keys`. Last, because some agents know an entry by its index.

    `signature` is a string in the value that only sla would write. It finds the entry after the user has adjusted it.
    `former_signature` is what an earlier release wrote in its place.
    """

    keys: list[str]
    value: Any
    signature: str = ""
    former_signature: str = ""

    @property
    def signed(self) -> bool:
        return bool(self.signature)

    def is_in(self, text: str) -> bool:
        return self._find(text) is not None

    def add(self, text: str) -> tuple[str, Memo]:
        text, root = _ensure_root(text)
        pads: dict[str, str] = {}
        for depth, key in enumerate(self.keys):
            parent = _container(text, self.keys[:depth], dict)
            if not parent.member(key):
                text, pads[str(depth)] = _append(text, parent, key, [] if depth == len(self.keys) - 1 else {})
        text, pad = _append(text, _container(text, self.keys, list), None, self.value)
        return text, {"root": root, "created": pads, "pad": pad}

    def remove(self, text: str, memo: Memo | None) -> str:
        memo = memo or {}
        if found := self._find(text):
            text = _delete(text, *found, memo.get("pad", ""))
        for depth, pad in reversed(memo.get("created", {}).items()):
            parent = _walk(text, self.keys[: int(depth)])
            member = parent and parent.member(self.keys[int(depth)])
            if parent and member and _is_bare(text, member.node):
                text = _delete(text, parent, member, pad)
        return _drop_root(text, memo.get("root", ""))

    def renewed(self, text: str) -> str:
        """The text without the former signature. The entry keeps its place, and whatever the user has adjusted."""
        former = JsonItem(self.keys, self.former_signature, self.former_signature)
        found = former._find(text) if self.former_signature else None
        if not found:
            return text
        if JsonItem(self.keys, self.value, self.signature).is_in(text):
            return former.remove(text, None)
        node = _string_node(found[1].node, self.former_signature)
        return text[: node.start] + json.dumps(self.signature) + text[node.end :] if node else text

    def _find(self, text: str) -> tuple[Node, Entry] | None:
        array = _walk(text, self.keys)
        if not array or not isinstance(array.value, list):
            return None
        for entry in reversed(array.entries):
            if entry.node.value == self.value:
                return array, entry
            for signature in (self.signature, self.former_signature):
                if signature and _string_node(entry.node, signature):
                    return _shared_array(entry.node, signature) or (array, entry)
        return None


@dataclass(frozen=True)
class JsonDefault:
    """A top-level member that the format requires, such as a version."""

    key: str
    value: Any
    signed = False

    def is_in(self, text: str) -> bool:
        return _walk(text, [self.key]) is not None

    def add(self, text: str) -> tuple[str, Memo]:
        text, root = _ensure_root(text)
        parent = _container(text, [], dict)
        text, pad = _append(text, parent, self.key, self.value)
        return text, {"root": root, "pad": pad, "alone": not parent.entries}

    def remove(self, text: str, memo: Memo | None) -> str:
        root = _walk(text, [])
        member = root and root.member(self.key)
        if not (memo and root and member and member.node.value == self.value):
            return text
        if memo["alone"] and len(root.entries) > 1:
            return text  # What the user has added since needs it too.
        return _drop_root(_delete(text, root, member, memo["pad"]), memo["root"])


def _walk(text: str, keys: list[str]) -> Node | None:
    node = _parsed(text)
    for key in keys:
        member = node.member(key) if node else None
        node = member.node if member else None
    return node


def _container(text: str, keys: list[str], kind: type) -> Node:
    node = _walk(text, keys)
    assert node, "the caller created it"
    if not isinstance(node.value, kind):
        expected = "an object" if kind is dict else "an array"
        raise ParseError(f'"{".".join(keys)}" must be {expected}', line_number(text, node.start))
    return node


def _string_node(node: Node, string: str) -> Node | None:
    if node.value == string:
        return node
    for entry in node.entries:
        if found := _string_node(entry.node, string):
            return found
    return None


def _shared_array(node: Node, signature: str) -> tuple[Node, Entry] | None:
    """An array inside sla's entry into which the user has put something of their own."""
    for entry in node.entries:
        if _string_node(entry.node, signature):
            shared = isinstance(node.value, list) and len(node.entries) > 1
            return _shared_array(entry.node, signature) or ((node, entry) if shared else None)
    return None


def _is_bare(text: str, node: Node) -> bool:
    return isinstance(node.value, dict | list) and not text[node.start + 1 : node.end - 1].strip()


def _ensure_root(text: str) -> tuple[str, str]:
    if _parsed(text):
        return text, ""
    newline = newline_of(text)
    root = (newline if text and not text.endswith("\n") else "") + "{}" + newline
    return text + root, root


def _drop_root(text: str, created: str) -> str:
    root = _parsed(text)
    if not created or not root or not _is_bare(text, root):
        return text
    before, _, after = created.partition("{}")
    head, tail = text[: root.start], text[root.end :].removeprefix(after)
    return (head if tail else head.removesuffix(before)) + tail


def _append(text: str, container: Node, key: str | None, value: Any) -> tuple[str, str]:
    """Returns the text, and any white space that was added before the closing bracket."""
    root = _parsed(text)
    assert root, "the caller created it"
    last = container.entries[-1] if container.entries else None
    label = "" if key is None else json.dumps(key) + ": "
    layout = container if last else root
    if layout.entries and "\n" not in text[layout.start : layout.end]:
        entry, pad = (" " if last else "") + label + json.dumps(value), ""
    else:
        newline, outer = newline_of(text), indent_at(text, container.start)
        unit = (root.entries and indent_at(text, root.entries[0].start)) or "  "
        own_line = last and "\n" in text[last.lead : last.start]
        indent = indent_at(text, last.start) if last and own_line else outer + unit
        entry = newline + indent + label + json.dumps(value, indent=unit).replace("\n", newline + indent)
        pad = "" if last or "\n" in text[container.inner_end : container.end] else newline + outer
    if last and last.comma is None:
        return insert(text, (last.node.end, ","), (container.inner_end, entry)), pad
    return insert(text, (container.inner_end, entry + ("," if last else "") + pad)), pad


def _delete(text: str, container: Node, entry: Entry, pad: str) -> str:
    start, end = entry.lead, entry.node.end
    if entry.follows_line_comment and text[end : line_end(text, end)].strip(" \t,"):
        start = entry.start  # Or the rest of this line would join the comment above.
    if len(container.entries) == 1 and text.startswith(pad, end):
        end += len(pad)
    index = container.entries.index(entry)
    comma = entry.comma if entry.comma is not None or index == 0 else container.entries[index - 1].comma
    return cut(text, (start, end), *([] if comma is None else [(comma, comma + 1)]))

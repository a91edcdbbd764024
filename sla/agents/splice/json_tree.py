"""A parser for JSON and JSONC that keeps each value's place in the text."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

from sla.core.errors import ParseError
from sla.core.lines import line_number

_SPACE = re.compile(r"[ \t\r\n]*")
_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_SCALAR = re.compile(
    r'"(?:[^"\\\x00-\x1f]|\\.)*+"|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null'
)
_MAX_DEPTH = 200


@dataclass
class Node:
    start: int
    end: int
    value: Any
    entries: list["Entry"] = field(default_factory=list)
    # Where the last token or comment before the closing bracket ends.
    inner_end: int = 0

    def member(self, key: str) -> "Entry | None":
        """Of a key written twice, the last counts."""
        return next((entry for entry in reversed(self.entries) if entry.key == key), None)


@dataclass
class Entry:
    """An array's item or an object's member. `lead` is where the token or comment before it ends."""

    lead: int
    start: int
    key: str | None
    node: Node
    follows_line_comment: bool
    comma: int | None = None


def parse(text: str, *, comments: bool = True) -> Node | None:
    """The root object, or None for a file that holds no value. `comments` also allows trailing commas."""
    parser = _Parser(text, comments)
    if not parser.peek():
        return None
    if parser.peek() != "{":
        parser.fail("expected an object")
    root = parser.value(0)
    if parser.peek():
        parser.fail("unexpected text after the closing brace")
    return root


class _Parser:
    def __init__(self, text: str, comments: bool) -> None:
        self.text, self.comments = text, comments
        self.position = self.token_end = self.line_comment_end = 0

    def fail(self, reason: str) -> NoReturn:
        raise ParseError(reason, line_number(self.text, min(self.position, len(self.text.rstrip()))))

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self.text, self.position)
            self.position = space.end() if space else self.position
            comment = _COMMENT.match(self.text, self.position)
            if not comment:
                return self.text[self.position : self.position + 1]
            if not self.comments:
                self.fail("comments are not allowed in this file")
            self.advance(comment.end())
            if comment[0].startswith("//"):
                self.line_comment_end = comment.end()

    def advance(self, end: int) -> None:
        self.position = self.token_end = end

    def take(self, mark: str, reason: str) -> None:
        if self.peek() != mark:
            self.fail(reason)
        self.advance(self.position + 1)

    def value(self, depth: int) -> Node:
        if depth > _MAX_DEPTH:
            self.fail("nested too deeply")
        if self.peek() in ("{", "["):
            return self.container(depth)
        match = _SCALAR.match(self.text, self.position) or self.fail("expected a value")
        try:
            value = json.loads(match.group())
        except ValueError:
            self.fail("a string has a bad escape")
        self.advance(match.end())
        return Node(match.start(), match.end(), value)

    def container(self, depth: int) -> Node:
        start, entries = self.position, list[Entry]()
        close = "}" if self.text[start] == "{" else "]"
        self.advance(start + 1)
        while self.peek() != close:
            lead, entry_start, key = self.token_end, self.position, None
            follows_line_comment = lead == self.line_comment_end
            if close == "}":
                key = self.value(depth).value if self.peek() == '"' else self.fail("expected a key in double quotes")
                self.take(":", "expected a colon")
            entries.append(Entry(lead, entry_start, key, self.value(depth + 1), follows_line_comment))
            if self.peek() != close:
                entries[-1].comma = self.position
                self.take(",", f"expected a comma or {close}")
                if self.peek() == close and not self.comments:
                    self.fail("a trailing comma is not allowed in this file")
        inner_end = self.token_end
        self.advance(self.position + 1)
        value = {e.key: e.node.value for e in entries} if close == "}" else [e.node.value for e in entries]
        return Node(start, self.position, value, entries, inner_end)

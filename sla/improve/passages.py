"""Replaces the passage of a file that a model means. Models copy words well, and spaces and typography badly."""

import re

from sla.core.errors import SlaError

Span = tuple[int, int]

_ALIKE = ("'‘’", '"“”', "-‐‑–—")
_BULLET = re.compile(r"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?")
_FENCE = re.compile(r"(?m)^[ \t]*```")


def appended(text: str, new: str) -> str:
    return text + "\n" * (text[-1:] not in "\n") + new.rstrip("\n") + "\n"


def find(text: str, old: str, through: str, name: str) -> Span:
    """`through` is the end of a stretch that starts with `old`. `name` is the file's."""
    (start, end), *others = _locations(text, old, 0, name)
    if others:
        raise SlaError(f"a passage that it replaces is in {name} more than once")
    if not through.strip():
        return start, end
    ends = (last for _, last in _locations(text, through, start, name) if last >= end)
    # A stretch often ends with a block of code, whose last line is like its first.
    if not (last := next((each for each in ends if len(_FENCE.findall(text, start, each)) % 2 == 0), 0)):
        raise SlaError(f"a stretch that it replaces in {name} ends before it starts, or inside a block of code")
    return start, last


def _locations(text: str, passage: str, start: int, name: str) -> list[Span]:
    """Where it is a line of its own, that is what is meant: `## Test` is not the start of `## Testing`."""
    loose = r"\s+".join("".join(map(_any_like, word)) for word in passage.split())
    for pattern in (re.escape(passage), loose):
        if found := [each.span() for each in re.compile(pattern).finditer(text, start)]:
            return [(a, b) for a, b in found if text[a - 1 : a] in "\n" and text[b : b + 1] in "\n"] or found
    raise SlaError(f"a passage that it replaces is not in {name}")


def _any_like(character: str) -> str:
    return next((f"[{alike}]" for alike in _ALIKE if character in alike), re.escape(character))


def replaced(text: str, span: Span, new: str) -> str:
    head, tail = text[: span[0]], text[span[1] :]
    if new:
        return head + new + tail
    # A line that goes takes its bullet and its line break along.
    lead, (rest, _, after) = head.rpartition("\n")[2], tail.partition("\n")
    if text[span[1] - 1] != "\n" and _BULLET.fullmatch(lead) and not rest.strip():
        head, tail = head.removesuffix(lead), after
    # And a paragraph that goes, its blank line.
    if head.endswith("\n\n"):
        head, tail = head if tail.strip() else head[:-1], tail.lstrip("\n")
    return head + tail

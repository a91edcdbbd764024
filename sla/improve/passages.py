"""Finds and replaces a passage that a model has quoted, even if it changed the spaces, quote marks or dashes."""

import re

from sla.core.errors import SlaError

Span = tuple[int, int]

_ALIKE = ("'‘’", '"“”', "-‐‑–—")
_BULLET = re.compile(r"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?")
_FENCE = re.compile(r"(?m)^[ \t]*```")


def appended(text: str, new: str) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    return text + new.rstrip("\n") + "\n"


def find(text: str, old: str, through: str, name: str) -> Span:
    """Returns the span of `old`, extended to the end of `through` if that is given. `name` is for error messages."""
    matches = _matches(text, old, 0, name)
    if len(matches) > 1:
        raise SlaError(f"a passage that it replaces is in {name} more than once")
    start, end = matches[0]
    if not through.strip():
        return start, end
    for _, last in _matches(text, through, start, name):
        # `through` is often a closing code fence, which also matches the opening one.
        if last >= end and len(_FENCE.findall(text, start, last)) % 2 == 0:
            return start, last
    raise SlaError(f"a stretch that it replaces in {name} ends before it starts, or inside a block of code")


def _matches(text: str, passage: str, start: int, name: str) -> list[Span]:
    """Prefers exact matches to loose ones, and whole lines to parts, so `## Test` does not match `## Testing`."""
    loose = r"\s+".join("".join(map(_any_like, word)) for word in passage.split())
    for pattern in (re.escape(passage), loose):
        found = [match.span() for match in re.compile(pattern).finditer(text, start)]
        if found:
            return [span for span in found if _is_whole_lines(text, span)] or found
    raise SlaError(f"a passage that it replaces is not in {name}")


def _is_whole_lines(text: str, span: Span) -> bool:
    start, end = span
    return text[start - 1 : start] in ("", "\n") and text[end : end + 1] in ("", "\n")


def _any_like(character: str) -> str:
    return next((f"[{alike}]" for alike in _ALIKE if character in alike), re.escape(character))


def replaced(text: str, span: Span, new: str) -> str:
    start, end = span
    head = text[:start]
    tail = text[end:]
    if new:
        return head + new + tail
    # Deleting all of a line's text also deletes its bullet and its line break.
    line_start = head.rpartition("\n")[2]
    line_end, _, following_lines = tail.partition("\n")
    if text[end - 1] != "\n" and _BULLET.fullmatch(line_start) and not line_end.strip():
        head = head.removesuffix(line_start)
        tail = following_lines
    # Deleting a paragraph also deletes one of the blank lines around it.
    if head.endswith("\n\n"):
        if not tail.strip():
            head = head[:-1]
        tail = tail.lstrip("\n")
    return head + tail

"""Marked blocks for Markdown, TOML and other line-based files, and files that are sla's own."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from sla.core.errors import ParseError
from sla.core.lines import newline_of

Memo = dict[str, Any]
# Unusual enough that a project with its own meaning for "sla" will not have written it.
SIGNATURE = "sla (self-learning agents)"


@dataclass(frozen=True)
class Block:
    """Whole lines between two comments. The block is known by its body too, since some tools strip comments."""

    body: str
    label: str = "memory"
    comment: str = "# {}"
    at_top: bool = False
    signed = True

    @property
    def _markers(self) -> list[str]:
        return [self.comment.format(f"{edge} {SIGNATURE}: {self.label}") for edge in ("begin", "end")]

    def is_in(self, text: str) -> bool:
        lines = _stripped(text)
        return _position(lines, _stripped(self.body)) is not None or self._between_markers(lines) is not None

    def add(self, text: str) -> tuple[str, Memo]:
        newline, (begin, end) = newline_of(text), self._markers
        block = newline.join([begin, *self.body.splitlines(), end, ""])
        if self.at_top:
            return block + (newline if text else "") + text, {"gap": newline if text else ""}
        gap = newline if text and not text.endswith("\n") else ""
        return text + gap + block, {"gap": gap}

    def remove(self, text: str, memo: Memo | None) -> str:
        lines, body = _stripped(text), _stripped(self.body)
        if span := self._between_markers(lines):
            # Lines that the user or the agent put between the markers stay.
            matches = SequenceMatcher(None, lines[span[0] + 1 : span[1]], body, autojunk=False).get_matching_blocks()
            ours = {*span, *(span[0] + 1 + match.a + n for match in matches for n in range(match.size))}
        elif (start := _position(lines, body)) is not None and memo:
            ours = {*range(start, start + len(body)), *(n for n, line in enumerate(lines) if line in self._markers)}
        else:
            return text
        raw, last, gap = _split(text), max(ours), (memo or {}).get("gap", "")
        if self.at_top and (gap or not memo) and lines[last + 1 : last + 2] == [""]:
            ours.add(last + 1)
        rest = "".join(line for n, line in enumerate(raw) if n not in ours)
        ends_file = not self.at_top and ours == set(range(min(ours), len(raw)))
        return rest.removesuffix(gap) if ends_file else rest

    def rewritten(self, text: str, change: Callable[[list[str]], list[str]]) -> str | None:
        """The text with the lines between the markers changed. None if the markers are gone."""
        if not (span := self._between_markers(_stripped(text))):
            return None
        raw, (begin, end) = _split(text), span
        inside = change([line.rstrip("\r\n") for line in raw[begin + 1 : end]])
        return "".join([*raw[: begin + 1], *(line + newline_of(text) for line in inside), *raw[end:]])

    def _between_markers(self, lines: list[str]) -> tuple[int, int] | None:
        begin, end = self._markers
        if begin in lines and end in lines[lines.index(begin) :]:
            return lines.index(begin), lines.index(end, lines.index(begin))
        return None


@dataclass(frozen=True)
class WholeFile:
    """A file that sla owns. It replaces only an earlier copy of itself, known by `SIGNATURE` or by `owned`."""

    content: str
    owned: bool = False
    signed = True

    def is_in(self, text: str) -> bool:
        return text == self.content

    def add(self, text: str) -> tuple[str, Memo]:
        if text.strip() and not self.owned and SIGNATURE not in text:
            raise ParseError("sla needs this name for a file of its own, so please rename yours", 1)
        return self.content, {}

    def remove(self, text: str, memo: Memo | None) -> str:
        return "" if text == self.content else text


def _split(text: str) -> list[str]:
    # `str.splitlines` would also break at form feeds and Unicode separators.
    lines = text.split("\n")
    return [line + "\n" for line in lines[:-1]] + ([lines[-1]] if lines[-1] else [])


def _stripped(text: str) -> list[str]:
    return [line.strip() for line in _split(text)]


def _position(lines: list[str], body: list[str]) -> int | None:
    return next((n for n in range(len(lines) - len(body) + 1) if lines[n : n + len(body)] == body), None)

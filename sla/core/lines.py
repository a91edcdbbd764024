"""Finds, inserts and removes lines by their position in a text, whether they end in LF or CRLF."""

import re

_NEWLINE = re.compile(r"\r?\n")


def split_lines(text: str) -> list[str]:
    """Split after each LF. Unlike `str.splitlines`, this lets no other character pass for the start of a line."""
    *whole, last = text.split("\n")
    lines = [line + "\n" for line in whole]
    if last:
        lines.append(last)
    return lines


def newline_of(text: str) -> str:
    """Return the first line's ending, or LF if it has none."""
    match = _NEWLINE.search(text)
    return match.group() if match else "\n"


def line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    """Return the position of the line's ending, or the end of the text."""
    match = _NEWLINE.search(text, position)
    return match.start() if match else len(text)


def indent_at(text: str, position: int) -> str:
    line = text[line_start(text, position) : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def insert(text: str, *pieces: tuple[int, str]) -> str:
    """Insert each piece at its position. Positions refer to the original text, and must ascend."""
    for position, piece in reversed(pieces):
        text = text[:position] + piece + text[position:]
    return text


def cut(text: str, *spans: tuple[int, int]) -> str:
    """Remove each span from its start to its end. Positions refer to the original text."""
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return text


def cut_lines(text: str, start: int, end: int) -> str:
    """Remove the whole lines from `start` to `end`. If the text had no final newline, it still has none."""
    start = line_start(text, start)
    end = line_end(text, end)
    if end < len(text):
        return cut(text, (start, text.index("\n", end) + 1))
    return text[:start].removesuffix("\n").removesuffix("\r")

"""Positions in text, whatever its line endings."""

import re


def newline_of(text: str) -> str:
    match = re.search(r"\r?\n", text)
    return match.group() if match else "\n"


def line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    """Where the line's ending begins."""
    match = re.compile(r"\r?\n").search(text, position)
    return match.start() if match else len(text)


def indent_at(text: str, position: int) -> str:
    line = text[line_start(text, position) : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def insert(text: str, *pieces: tuple[int, str]) -> str:
    """Positions refer to the text as given, in ascending order."""
    for position, piece in reversed(pieces):
        text = text[:position] + piece + text[position:]
    return text


def cut(text: str, *spans: tuple[int, int]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return text


def cut_lines(text: str, start: int, end: int) -> str:
    """Remove the lines that hold these positions. A last line with no ending takes the one before it along."""
    start, end = line_start(text, start), line_end(text, end)
    if end < len(text):
        return cut(text, (start, text.index("\n", end) + 1))
    return text[:start].removesuffix("\n").removesuffix("\r")

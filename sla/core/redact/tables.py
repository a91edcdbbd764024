"""Finds the secrets in a table: beside a cell that names one, or below a heading that does."""

import re

from sla.core.redact import values
from sla.core.redact.secret import Secret
from sla.runtime import secret_names
from sla.runtime.secret_names import Name

# Column separators, in order of preference. The third is for commands that align their output with spaces.
_SEPARATORS = (r"[|│]", r"\t", r"(?<=\S)  +", ",")
_MAX_HEADING_WORDS = 4


def find(text: str, names: list[Name]) -> list[Secret]:
    found: list[Secret] = []
    read_up_to = 0
    for name in names:
        if name.start < read_up_to:
            continue
        start = text.rfind("\n", 0, name.start) + 1
        read_up_to = _end_of_line(text, start)
        separator = next((each for each in _SEPARATORS if re.search(each, text[start:read_up_to])), "")
        if separator:
            secrets, read_up_to = _read_table(text, start, separator)
            found += secrets
    return found


def _read_table(text: str, start: int, separator: str) -> tuple[list[Secret], int]:
    """Return the secrets from the row at `start` on, and the position at which the table ends."""
    found = []
    end = _end_of_line(text, start)
    row = _cells(text, start, end, separator)
    columns = [_kind_of(text[first:last]) for first, last in row]
    # Code and prose have commas too, but they put a space after them.
    if separator == "," and not re.fullmatch(r'[\w"]+(?:[ ,-][\w"]+)+\r?', text[start:end]):
        return [], end
    found += _beside_names(text, row)
    is_heading = not found
    while end < len(text):
        start = end + 1
        next_end = _end_of_line(text, start)
        row = _cells(text, start, next_end, separator)
        if len(row) != len(columns):
            break
        end = next_end
        found += _beside_names(text, row)
        for cell, kind in zip(row, columns, strict=True):
            if kind and is_heading:
                found += _judge_cell(text, cell, kind, values.STATED)
    return found, end


def _beside_names(text: str, row: list[tuple[int, int]]) -> list[Secret]:
    """Return the secrets in the cells to the right of the first cell that is a sensitive name."""
    found = []
    kind = ""
    placement = values.STATED
    for start, end in row:
        if kind:
            found += _judge_cell(text, (start, end), kind, placement)
            placement = values.NEARBY
        else:
            kind = _kind_of(text[start:end])
    return found


def _judge_cell(text: str, cell: tuple[int, int], kind: str, placement: str) -> list[Secret]:
    start, end = cell
    if " " in text[start:end]:
        return []
    secret = values.judge(text, start, end, kind, placement)
    return [secret] if secret else []


def _kind_of(cell: str) -> str:
    """Return the kind of secret that the cell names, or "" if it names none."""
    words = cell.partition("(")[0].split()
    if len(words) > _MAX_HEADING_WORDS or not re.fullmatch(r"[\w .()/-]{2,80}", cell):
        return ""
    return secret_names.kind_of("_".join(words))


def _cells(text: str, start: int, end: int, separator: str) -> list[tuple[int, int]]:
    """Return the range of each cell's content, without the padding, quotes and emphasis around it."""
    cells = []
    parts = re.split(f"({separator})", text[start:end])
    for cell, gap in zip(parts[::2], [*parts[1::2], ""], strict=True):
        content = cell.strip(' \r`"')
        if content.startswith("**") and content.endswith("**"):
            content = content[2:-2]
        first = start + cell.find(content)
        cells.append((first, first + len(content)))
        start += len(cell) + len(gap)
    return cells


def _end_of_line(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end

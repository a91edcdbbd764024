"""Makes and prints unified diffs."""

import difflib
from collections.abc import Iterable

import click

from sla.core.lines import split_lines
from sla.core.screen import printable

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def unified(name: str, before: str | None, after: str | None, context: int = 3) -> str:
    """Return the diff of one file, with invisible characters spelled out. None stands for a missing file."""
    name = printable(name).replace("\n", "\\n")
    old_name = "/dev/null" if before is None else name
    new_name = "/dev/null" if after is None else name
    lines = [f"--- {old_name}", f"+++ {new_name}"]
    # difflib's own header is left out, because it gives none for a new file that is empty.
    hunks = list(difflib.unified_diff(split_lines(before or ""), split_lines(after or ""), n=context))[2:]
    lines += [printable(line.removesuffix("\n")) for line in hunks]
    return "\n".join(lines)


def echo(lines: Iterable[str], indent: str = "") -> None:
    """Print the lines of a diff in colour. They may come from a file that was edited, so they are escaped again."""
    for line in lines:
        click.secho(indent + printable(line), fg=_COLOURS.get(line[:1]))

"""`sla log`."""

import sys
from itertools import islice
from typing import Any

import click

from sla.cli.common import json_option, pass_workspace, print_json, reading
from sla.core.workspace import Workspace
from sla.store import undo
from sla.store.journal import Entry


@click.command()
@click.option("--limit", "-n", type=click.IntRange(min=0), help="Show only this many, the latest.")
@click.option("--all", "all_projects", is_flag=True, help="Include other projects.")
@json_option
@pass_workspace
def log(workspace: Workspace, limit: int | None, all_projects: bool, as_json: bool) -> None:
    """List the changes to the memory, newest first.

    \b
    Example:
      sla log -n 5
    """
    if limit is not None:
        limit = min(limit, sys.maxsize)  # `islice` accepts nothing larger.
    store = reading(workspace, quiet=True)
    history = islice(undo.history(store, all_projects=all_projects), limit)
    if as_json:
        print_json([_to_json(entry, is_undone) for entry, is_undone in history])
        return
    # Each entry is read as its line is printed, so `sla log | head` does not read the whole journal.
    is_empty = True
    for entry, is_undone in history:
        click.echo(_line(entry, is_undone))
        is_empty = False
    if is_empty:
        click.echo("No changes yet.")


def _to_json(entry: Entry, is_undone: bool) -> dict[str, Any]:
    return {
        "id": entry.id,
        "time": entry.time,
        "summary": entry.summary,
        "undone": is_undone,
        "undoes": entry.undoes,
        "agent": entry.source.get("agent", ""),
        "quote": entry.source.get("quote", ""),
        "files": [write.path for _, write in entry.writes],
    }


def _line(entry: Entry, is_undone: bool) -> str:
    line = f"{click.style(entry.id, fg='cyan')}  {entry.time}  {entry.summary}"
    notes = []
    if entry.source.get("agent"):
        notes.append(entry.source["agent"])
    if is_undone:
        notes.append("undone")
    if notes:
        line += click.style(f"  ({', '.join(notes)})", dim=True)
    return line

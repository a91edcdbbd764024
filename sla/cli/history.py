"""`sla log` and `sla undo`."""

import sys
from itertools import islice

import click

from sla.cli.common import json_option, pass_workspace, print_json, reading, writing
from sla.core.workspace import Workspace
from sla.proposals import undo_acceptance
from sla.runtime import paths
from sla.store import undo as journal


@click.command()
@click.option("--limit", "-n", type=click.IntRange(min=0), help="Show only the latest few.")
@click.option("--all", "all_projects", is_flag=True, help="Include other projects.")
@json_option
@pass_workspace
def log(workspace: Workspace, limit: int | None, all_projects: bool, as_json: bool) -> None:
    """List the changes to the memory, newest first.

    \b
    Example:
      sla log -n 5
    """
    limit = limit and min(limit, sys.maxsize)
    history = list(islice(journal.history(reading(workspace, quiet=True), all_projects=all_projects), limit))
    if as_json:
        rows = [
            {"id": entry.id, "time": entry.time, "summary": entry.summary, "undone": undone, "undoes": entry.undoes}
            | {"agent": entry.source.get("agent", ""), "quote": entry.source.get("quote", "")}
            | {"files": [write.path for _, write in entry.writes]}
            for entry, undone in history
        ]
        print_json(rows)
        return
    for entry, undone in history:
        notes = ", ".join(filter(None, [entry.source.get("agent"), "undone" * undone]))
        suffix = click.style(f"  ({notes})", dim=True) if notes else ""
        click.echo(f"{click.style(entry.id, fg='cyan')}  {entry.time}  {entry.summary}{suffix}")
    if not history:
        click.echo("No changes yet.")


@click.command()
@click.argument("change", required=False)
@pass_workspace
def undo(workspace: Workspace, change: str | None) -> None:
    """Revert the latest change here, or one from `sla log`.

    Refuses if a file has changed since.

    \b
    Example:
      sla undo
    """
    with writing(workspace) as (txn, store):
        entry = journal.pick(store, change)
        undone = undo_acceptance.take_back(txn, store, entry)
    for each in undone:
        click.echo(f"Undid {each.id}: {each.summary}")
    for _, write in entry.writes if len(entry.writes) <= 20 else ():
        click.echo(f"  {'removed ' if write.before is None else 'restored'}  {paths.tilde(write.path)}")

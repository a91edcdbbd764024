"""`sla undo`."""

import click

from sla.cli.common import pass_workspace, writing
from sla.core.workspace import Workspace
from sla.proposals import undo_acceptance
from sla.runtime import paths
from sla.store import undo as undoing

# `sla undo` lists the files of a change only up to this number.
MAX_FILES_LISTED = 20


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
        entry = undoing.pick(store, change)
        store.open()  # Once a file has changed, opening has to compare every file with its row in the cache.
        undone = undo_acceptance.take_back(txn, store, entry)
    for each in undone:
        click.echo(f"Undid {each.id}: {each.summary}")
    if len(entry.writes) > MAX_FILES_LISTED:
        return
    for _, write in entry.writes:
        verb = "removed" if write.before is None else "restored"
        click.echo(f"  {verb:<8}  {paths.tilde(write.path)}")

"""`sla pause` and `sla resume`."""

import click

from sla.cli.common import pass_workspace, writing
from sla.core.workspace import Workspace
from sla.learn.pausing import set_paused
from sla.runtime import paths


@click.command()
@pass_workspace
def pause(workspace: Workspace) -> None:
    """Stop all learning in this project. What is said meanwhile is never read.

    Agents still get what is known. SLA_OFF=1 turns sla off altogether for one run of an agent.

    \b
    Example:
      sla pause
    """
    with writing(workspace) as (txn, store):
        set_paused(txn, store, True)
    click.echo(f"Learning is paused in {paths.tilde(store.location.root)}, until `sla resume`.")


@click.command()
@pass_workspace
def resume(workspace: Workspace) -> None:
    """Learn in this project again.

    \b
    Example:
      sla resume
    """
    with writing(workspace) as (txn, store):
        set_paused(txn, store, False)
    project = paths.tilde(store.location.root)
    click.echo(f"Learning is on in {project}. Conversations that began during the pause should be restarted.")

"""What a hook starts, detached, for the work that needs the lock or a model."""

import os
import sys

import click

from sla import agents, hook
from sla.cli.common import current_location, pass_workspace, settle_if_needed
from sla.core import chores, error_log, feeds, off, outage, transaction, version
from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.learn import drain as draining
from sla.learn.team import waiting
from sla.runtime import background, paths
from sla.store import views
from sla.store.store import Store

ticket_option = click.option("--ticket", default="", help="Keeps hooks from starting another such process meanwhile.")


@click.command(hidden=True)
@click.option("--agent", required=True)
@click.option("--folder", required=True)
@ticket_option
@pass_workspace
def drain(workspace: Workspace, agent: str, folder: str, ticket: str) -> None:
    """Take in what waits, and refresh the generated files.

    \b
    Example:
      sla drain --agent NAME --folder .
    """
    if not os.path.isdir(paths.home()):
        return
    try:
        with transaction.begin(workspace) as txn:
            background.hand_in_ticket(ticket)
            settle_if_needed(txn, workspace, folder)
            draining.drain(txn, workspace, folder)
            location = workspace.locate(folder)
            if agents.hooks(agent).CHANNEL == "view" or not location.is_registered() or location.wiring(agent) is None:
                from sla.install.enrolment import visit

                visit(txn, location.workspace, folder, agent)
            store = Store(location.workspace.locate(folder))
            if chores.sweep_is_due(workspace.profile):
                from sla.keeper.sweep import sweep

                sweep(txn, store)
                store.refresh()
            views.publish(txn, store, all_projects=bool(views.stale_indexes(store)))
            waiting.announce(store)
            outage.note_drain(failed=False)
        # The turns of an agent without hooks have only now been queued.
        if feeds.queues_turns_of(store.location, agent) and chores.advance(
            workspace.profile, "turn-end", store.location.register().id, agent
        ):
            background.review(workspace.profile, agent, folder)
    except Exception as error:
        error_log.record(workspace.log_profile, "drain", error)
        if not version.is_newer():
            outage.note_drain(failed=True)


@click.command("review-due", hidden=True)
@click.option("--agent", required=True)
@click.option("--folder", required=True)
@ticket_option
@pass_workspace
def review_due(workspace: Workspace, agent: str, folder: str, ticket: str) -> None:
    """Review the turns that are due, within the daily cap.

    \b
    Example:
      sla review-due --agent NAME --folder .
    """
    from sla.review import runs

    background.hand_in_ticket(ticket)
    if not os.path.isdir(paths.home()) or off.is_own_call():
        return
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        current_location(workspace, folder)
        runs.when_due(workspace, agent, folder)
        chores.sync_if_due(workspace.profile, after_change=True)
    except (SlaError, OSError) as error:
        error_log.record(workspace.log_profile, "review", error)


@click.command("run-hook", hidden=True)
@click.argument("agent")
@click.argument("event")
def run_hook(agent: str, event: str) -> None:
    """Stand in for a launcher whose Python is gone.

    \b
    Example:
      sla run-hook NAME EVENT
    """
    sys.argv[1:] = [agent, event]
    hook.main()

"""What a hook starts, detached, for the work that needs the lock."""

import os

import click

from sla import agents
from sla.core import faults, files, paths, projects, transaction, turns
from sla.core.errors import SlaError
from sla.hook.background import sweep_is_due
from sla.learn import drain as draining
from sla.memory import conversation, views
from sla.memory.store import Memory

# Every hook can start one of these, so they must not pile up behind a lock that is stuck.
PATIENCE_SECONDS = 10


@click.command(hidden=True)
@click.option("--agent", required=True)
@click.option("--folder", required=True)
def drain(agent: str, folder: str) -> None:
    """Take in what waits, and refresh the generated files.

    \b
    Example:
      sla drain --agent NAME --folder .
    """
    if not os.path.isdir(paths.home()):
        return
    try:
        with transaction.locked(PATIENCE_SECONDS):
            draining.drain(folder)
            place = projects.locate(folder)
            if agents.dialect(agent).CHANNEL == "view" or not place.is_registered() or place.wiring(agent) is None:
                from sla.install.enrolment import visit

                visit(folder, agent)
            memory = Memory(projects.locate(folder))
            views.publish(memory, all_projects=bool(views.stale_indexes(memory)))
            if sweep_is_due():
                files.replace(paths.home("swept"), b"")
                turns.expire()
                conversation.expire()
    except (SlaError, OSError) as error:
        faults.record("drain", error)

"""What a hook starts, detached, for the work that needs the lock or a model."""

import os

import click

from sla import agents
from sla.cli.common import settle_if_needed, settled_place
from sla.core import faults, feeds, off, paths, projects, transaction
from sla.core.errors import SlaError
from sla.hook import background, schedule, syncing
from sla.learn import drain as draining
from sla.memory import views
from sla.memory.store import Memory
from sla.team import waiting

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
            settle_if_needed(folder)
            draining.drain(folder)
            place = projects.locate(folder)
            if agents.dialect(agent).CHANNEL == "view" or not place.is_registered() or place.wiring(agent) is None:
                from sla.install.enrolment import visit

                visit(folder, agent)
            memory = Memory(projects.locate(folder))
            if schedule.sweep_is_due():
                from sla.keeper.sweep import sweep

                sweep(memory)
                memory.refresh()
            views.publish(memory, all_projects=bool(views.stale_indexes(memory)))
            waiting.announce(memory)
        # The turns of an agent without hooks have only now been queued.
        if feeds.queues_turns_of(memory.place, agent) and schedule.advance(
            "turn-end", memory.place.register().id, agent
        ):
            background.review(agent, folder)
    except (SlaError, OSError) as error:
        faults.record("drain", error)


@click.command("review-due", hidden=True)
@click.option("--agent", required=True)
@click.option("--folder", required=True)
def review_due(agent: str, folder: str) -> None:
    """Review the turns that are due, within the daily cap.

    \b
    Example:
      sla review-due --agent NAME --folder .
    """
    from sla.review import runs

    if not os.path.isdir(paths.home()) or off.is_own_call():
        return
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        settled_place(folder)
        runs.when_due(agent, folder)
        syncing.start_if_due(after_change=True)
    except (SlaError, OSError) as error:
        faults.record("review", error)

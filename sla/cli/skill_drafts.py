"""Drafts a skill when a command finds that a workflow has come up often enough."""

import click

from sla.cli.common import warn, writing
from sla.core import chores
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.learn import procedures, skill_candidates
from sla.llm import selection
from sla.proposals import ledger
from sla.review import runs


def draft_if_due(location: Location, caller: str = "", *, has_steps: bool = False) -> None:
    """Draft the skills that are due. `caller` is the agent that runs the command, which never waits for a model.

    `has_steps` says that a fact with steps in it was just repeated, which counts toward a workflow too.
    """
    workspace = location.workspace
    if location.agents and has_steps:
        with writing(workspace) as (txn, store):
            procedures.follow_facts(txn, store)
    if not ledger.has_draft_due(location):
        return
    review_is_on = bool(workspace.settings.get("review.enabled"))
    if caller and review_is_on:
        agent = caller if caller in location.agents else selection.best(workspace, location.agents, [location])
        chores.start_review(location.profile, agent, location.root)
        return
    try:
        with runs.indexed(workspace, warn) as history:
            drafted = skill_candidates.draft_all(location, history, use_model=review_is_on)
    except SlaError as error:
        warn(f"A skill could not be drafted. {error}")
        return
    if not caller:
        for each in drafted:
            click.echo(describe(each), err=True)


def describe(drafted: skill_candidates.Drafted) -> str:
    if drafted.is_accepted:
        return f"Added the skill {drafted.name}. `sla skill show {drafted.name}` has it."
    return f"Drafted the skill {drafted.name}. Decide on it in `sla proposals` ({drafted.id})."

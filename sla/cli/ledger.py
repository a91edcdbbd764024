"""`sla ledger`, and the drafting that other commands set off."""

import click

from sla import proposals
from sla.cli.common import json_option, plural, print_json, settled_place, warn, writing
from sla.core import config
from sla.core.errors import SlaError
from sla.core.projects import Place
from sla.core.screen import visible
from sla.decide import statuses
from sla.distil import promotion, ripening
from sla.hook import background
from sla.learn import ledger as entries
from sla.learn import remember
from sla.memory.changes import Change
from sla.memory.facts import shorten
from sla.review import runs


def draft_if_ripe(place: Place, caller: str = "", *, has_steps: bool = False) -> None:
    """An agent that is the `caller` is never kept waiting for a model. `has_steps` is for a fact just repeated."""
    if place.agents and has_steps:
        with writing() as memory:
            promotion.follow_facts(memory)
    if not (place.agents and any(each.is_ripe for each in entries.observations(place.register().id))):
        return
    if caller and config.get("review.enabled"):
        background.review(caller if caller in place.agents else place.agents[0], place.root)
        return
    try:
        with runs.indexed(warn) as history:
            drafted = ripening.draft_all(place, history, use_model=not caller and bool(config.get("review.enabled")))
    except SlaError as error:
        warn(f"A skill could not be drafted. {error}")
        return
    for each in drafted if not caller else ():
        click.echo(describe(each), err=True)


def describe(drafted: ripening.Drafted) -> str:
    if drafted.is_accepted:
        return f"Added the skill {drafted.name}. `sla skill show {drafted.name}` has it."
    return f"Drafted the skill {drafted.name}. Decide on it in `sla proposals` ({drafted.id})."


@click.group(invoke_without_command=True)
@click.option("--status", type=click.Choice(entries.STATUSES), help="Only those with this status.")
@click.option("--text", default="", help="Only those that hold these words.")
@click.option("--all", "all_projects", is_flag=True, help="Of every project.")
@json_option
@click.pass_context
def ledger(context: click.Context, status: str | None, text: str, all_projects: bool, as_json: bool) -> None:
    """List the workflows that have come up, and how near each is to being a skill.

    \b
    Example:
      sla ledger --status watching
    """
    if context.invoked_subcommand:
        return
    place = settled_place()
    found = [each.to_json() for each in entries.observations(None if all_projects else place.register().id)]
    found = [each for each in found if status in (None, each["status"])]
    found = [each for each in found if all(word in str(each).casefold() for word in text.casefold().split())]
    if as_json:
        print_json(found)
        return
    for each in found:
        count = plural(len(each["conversations"]), "conversation")
        count += f", {config.number('skills.repeats')} make a skill" * (each["status"] == "watching")
        count += f", {plural(len(each['counterexamples']), 'exception')}" * bool(each["counterexamples"])
        click.echo(f"{click.style(each['id'], fg='cyan')}  {each['status']:<10}  {visible(each['name'])}  ({count})")
        click.secho(f"          {shorten(visible('; '.join(each['evidence'][-1]['steps'])), 200)}", dim=True)
    if not found:
        click.echo("No such workflow has come up here.")


@ledger.command()
@click.argument("id")
def dismiss(id: str) -> None:
    """Stop counting a workflow, so that it never becomes a skill.

    \b
    Example:
      sla ledger dismiss cut-release
    """
    with writing() as memory:
        found = [each for each in entries.observations(memory.place.register().id) if id in (each.id, each.name)]
        if not found:
            raise SlaError(f"There is no workflow {id!r} in this project. `sla ledger` shows the ids.")
        change = Change("")
        for observation in found:
            entries.close(change, observation, "dismissed", "you dismissed it")
            for waiting in (each for each in observation.filed if each.status in proposals.OPEN):
                statuses.record(change, waiting, "rejected", "you dismissed the workflow")
        remember.commit(memory, change)
    click.echo(f"Dismissed {found[0].name}.")

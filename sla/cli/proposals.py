"""`sla proposals`."""

import click

from sla import proposals as held
from sla.cli.common import json_option, print_json, settled_place, warn, writing
from sla.cli.saving import _tell
from sla.learn import remember as learning
from sla.memory.facts import one_line


@click.group(invoke_without_command=True)
@click.option("--all", "decided_too", is_flag=True, help="Include the ones that are decided.")
@json_option
@click.pass_context
def proposals(context: click.Context, decided_too: bool, as_json: bool) -> None:
    """List the saves that wait for your decision.

    \b
    Example:
      sla proposals
      sla proposals accept k3f9q2xa
    """
    if context.invoked_subcommand:
        return
    found = held.at(settled_place(), decided_too=decided_too)
    for path in held.unreadable():
        warn(f"{path} is not a readable proposal. Correct or delete it.")
    if as_json:
        print_json([proposal.to_json() for proposal in found])
        return
    for proposal in found:
        _describe(proposal)
    click.echo("\nDecide with `sla proposals accept ID` or `sla proposals reject ID`." if found else "Nothing is held.")


def _describe(proposal: held.Proposal) -> None:
    """All that would be stored, since accepting is the user's word for every part of it."""
    labels = click.style(f"{proposal.kind}, {proposal.scope}, {proposal.status}", dim=True)
    click.echo(f"{click.style(proposal.id, fg='cyan')}  {one_line(proposal.text)}  ({labels})")
    for key, value in proposal.save.items():
        if key not in ("text", "scope", "style"):
            click.echo(
                f"          {key}: {', '.join(map(str, value)) if isinstance(value, list) else one_line(str(value))}"
            )
    click.echo(f"          Held because {proposal.reason}.")


@proposals.command("show")
@click.argument("id")
@json_option
def show_proposal(id: str, as_json: bool) -> None:
    """Show one proposal, and who asked for it.

    \b
    Example:
      sla proposals show k3f9q2xa
    """
    proposal = held.find(settled_place(), id)
    if as_json:
        print_json(proposal.to_json())
        return
    _describe(proposal)
    click.echo(f"          From {proposal.source.get('agent') or 'a script'} at {proposal.created}: {proposal.path}")


@proposals.command()
@click.argument("id")
@json_option
def accept(id: str, as_json: bool) -> None:
    """Apply a held save.

    \b
    Example:
      sla proposals accept k3f9q2xa
    """
    with writing() as memory:
        _tell(learning.accept(memory, held.find(memory.place, id)), as_json)


@proposals.command()
@click.argument("id")
def reject(id: str) -> None:
    """Turn down a held save.

    \b
    Example:
      sla proposals reject k3f9q2xa
    """
    with writing() as memory:
        learning.reject(memory, held.find(memory.place, id))
    click.echo(f"Rejected {id}.")

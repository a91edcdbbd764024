"""`sla remember`, and `sla proposals` for the saves that it holds."""

from typing import Any

import click

from sla import proposals as held
from sla.cli.common import FREE_TEXT, drain_if_needed, json_option, print_json, settled_place, warn, writing
from sla.core import off, paths, projects, transaction, version
from sla.core.errors import ReadOnlyError, SlaError
from sla.core.redact import MASK
from sla.learn import remember as learning
from sla.learn.authority import Origin
from sla.learn.planning import Outcome
from sla.learn.saves import Save
from sla.memory import scopes
from sla.memory.facts import MAX_CHARACTERS, TYPES, one_line


@click.command(
    context_settings=FREE_TEXT, epilog=f"TEXT, --why and --how may have {MAX_CHARACTERS:,} characters together."
)
@click.argument("text")
@click.option("--title", help="A few words for the index.")
@click.option("--why", help="The reason behind it.")
@click.option("--how", help="When and how to apply it.")
@click.option("--type", type=click.Choice(TYPES), help="What kind of fact it is.  [default: feedback]")
@click.option("--scope", type=click.Choice(scopes.NAMES), help="Where it applies.  [default: repo]")
@click.option("--triggers", multiple=True, metavar="A,B", help="Words that a later prompt might use.")
@click.option("--paths", multiple=True, metavar="GLOB", help="The files that it is about.")
@click.option("--quote", metavar="WORDS", help="The user's exact words, as proof that a person taught it.")
@click.option("--replaces", metavar="ID", help="Archive that fact in favour of this one.")
@click.option("--reinforces", metavar="ID", help="Count this toward that fact, and add no file.")
@click.option("--style", is_flag=True, help="Add it to the persona, by default for every project.")
@json_option
def remember(as_json: bool, **given: Any) -> None:
    """Save a lesson for every agent.

    \b
    Example:
      sla remember 'Install with pnpm, never npm.' --why 'A second lockfile broke the deploy.'
    """
    save = Save.checked({**given, "triggers": list(given["triggers"]), "paths": list(given["paths"])})
    if off.is_off():
        raise SlaError("SLA_OFF is set, so nothing was saved.")
    if off.is_own_call():
        raise SlaError("This is inside one of sla's own calls to a model, so nothing was saved. Reply with operations.")
    version.check()
    place = projects.locate()
    origin = Origin.of_this_process(place)
    learning.check_enrolled(place, save, origin)
    try:
        with transaction.locked():
            drain_if_needed()
            outcome = learning.remember(projects.locate(), save, origin)
    except ReadOnlyError:
        # A person can mend the disk. A model in a sandbox cannot, and its lesson must not be lost.
        if origin.at_terminal:
            raise
        outcome = learning.remember_later(place, save, origin)
        warn(f"{paths.home()} is read-only here. The save waits in {outcome.queued_in} until sla can next write.")
    if origin.agent and origin.agent not in place.agents:
        outcome.related = []  # An agent that was not picked may teach, but is told nothing.
    if MASK in save.wording:
        warn("A secret was removed from the text.")
    _tell(outcome, as_json)


def _tell(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        print_json(outcome.to_json())
    elif outcome.action == "held":
        click.echo(f"Held as {outcome.id} for the user to decide in `sla proposals`, because {outcome.reason}.")
    else:
        verb = {"created": "Saved", "reinforced": "Reinforced", "replaced": "Replaced with"}[outcome.action]
        click.echo(f"{verb} {outcome.id} ({outcome.scope}).")
    if outcome.related and not as_json:
        click.echo("If it contradicts or repeats one of these, run it again with --replaces ID or --reinforces ID:")
        click.echo("\n".join(fact.context_line for fact in outcome.related))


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


def _set_paused(paused: bool) -> str:
    from sla.learn.pausing import set_paused

    with writing() as memory:
        set_paused(memory, paused)
    return paths.tilde(memory.place.root)


@click.command()
def pause() -> None:
    """Stop all learning in this project. What is said meanwhile is never read.

    Agents still get what is known. SLA_OFF=1 turns sla off altogether for one run of an agent.

    \b
    Example:
      sla pause
    """
    click.echo(f"Learning is paused in {_set_paused(True)}, until `sla resume`.")


@click.command()
def resume() -> None:
    """Learn in this project again.

    \b
    Example:
      sla resume
    """
    click.echo(
        f"Learning is on in {_set_paused(False)}. Conversations that began during the pause should be restarted."
    )

"""`sla remember`, and pausing it."""

from typing import Any

import click

from sla.cli.common import (
    FREE_TEXT,
    check_conversation,
    drain_if_needed,
    json_option,
    pass_workspace,
    print_json,
    warn,
    warn_of_mask,
    writing,
)
from sla.core import off, transaction
from sla.core.errors import ReadOnlyError, SlaError
from sla.core.redact import MASK
from sla.core.workspace import Workspace
from sla.learn import remember as learning
from sla.learn.authority import Origin
from sla.learn.saving import LEDGER
from sla.proposals import ledger
from sla.runtime import paths
from sla.store import scopes
from sla.store.facts import MAX_CHARACTERS, TYPES
from sla.store.save_planning import SaveResult
from sla.store.saves import Save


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
@click.option("--workflow", metavar="NAME", help="TEXT is a procedure. Count it toward a skill of this name.")
@json_option
@pass_workspace
def remember(workspace: Workspace, /, as_json: bool, **given: Any) -> None:
    """Save a lesson for every agent.

    \b
    Example:
      sla remember 'Install with pnpm, never npm.' --why 'A second lockfile broke the deploy.'
    """
    save = Save.checked({**given, "triggers": list(given["triggers"]), "paths": list(given["paths"])})
    if given["workflow"] is not None:
        ledger.name_of(given["workflow"])
        if save.scope:
            warn("--scope has no effect on a workflow. Choose its scope when you accept the skill.")
    if off.is_off():
        raise SlaError("SLA_OFF is set, so nothing was saved.")
    if off.is_own_call():
        raise SlaError("This is inside one of sla's own calls to a model, so nothing was saved. Reply with operations.")
    check_conversation(workspace.profile)
    location = workspace.locate()
    origin = Origin.of_this_process(location)
    learning.check_enrolled(location, save, origin)
    try:
        with transaction.begin(location.workspace) as txn:
            drain_if_needed(txn, location.workspace)
            outcome = learning.remember(txn, location.workspace.locate(), save, origin)
    except ReadOnlyError:
        # A person can mend the disk. A model in a sandbox cannot, and its lesson must not be lost.
        if origin.at_terminal:
            raise
        outcome = learning.remember_later(location, save, origin)
        warn(f"{paths.home()} is read-only here. The save waits in {outcome.queued_in} until sla can next write.")
    if origin.agent and origin.agent not in location.agents:
        outcome.related = []  # An agent that was not picked may teach, but is told nothing.
    if MASK in save.wording:
        warn_of_mask("the text")
    _tell(outcome, as_json, is_masked=MASK in save.wording)
    has_steps = (
        outcome.action == "reinforced" and not save.workflow and bool(ledger.steps_in(f"{save.text}\n{save.how}"))
    )
    if (save.workflow or has_steps) and not outcome.queued_in:
        from sla.cli.ledger import draft_if_due

        draft_if_due(location.workspace.locate(), origin.agent, has_steps=has_steps)


def _tell(outcome: SaveResult, as_json: bool, *, is_masked: bool) -> None:
    if as_json and is_masked:
        print_json({**outcome.to_json(), "masked": True})
    elif as_json:
        print_json(outcome.to_json())
    elif outcome.awaits_review:
        click.echo(f"Held as {outcome.id} until sla's review has read this turn. There is nothing more to do or say.")
    elif outcome.action == "held":
        click.echo(f"Held as {outcome.id} in `sla proposals`, where the user decides, because {outcome.reason}.")
    elif outcome.scope == LEDGER:
        click.echo(f"Counted toward the workflow {outcome.id}.")
    else:
        verb = {"created": "Saved", "reinforced": "Reinforced", "replaced": "Replaced with"}[outcome.action]
        click.echo(f"{verb} {outcome.id} ({outcome.scope}).")
        if outcome.left_out:
            click.echo(f"Left out what the user did not say in: {', '.join(outcome.left_out)}. That needs no retry.")
    if outcome.related and not as_json:
        click.echo("If it contradicts or repeats one of these, run it again with --replaces ID or --reinforces ID:")
        click.echo("\n".join(fact.context_line for fact in outcome.related))


def _set_paused(workspace: Workspace, paused: bool) -> str:
    from sla.learn.pausing import set_paused

    with writing(workspace) as (txn, store):
        set_paused(txn, store, paused)
    return paths.tilde(store.location.root)


@click.command()
@pass_workspace
def pause(workspace: Workspace) -> None:
    """Stop all learning in this project. What is said meanwhile is never read.

    Agents still get what is known. SLA_OFF=1 turns sla off altogether for one run of an agent.

    \b
    Example:
      sla pause
    """
    click.echo(f"Learning is paused in {_set_paused(workspace, True)}, until `sla resume`.")


@click.command()
@pass_workspace
def resume(workspace: Workspace) -> None:
    """Learn in this project again.

    \b
    Example:
      sla resume
    """
    click.echo(
        f"Learning is on in {_set_paused(workspace, False)}. "
        "Conversations that began during the pause should be restarted."
    )

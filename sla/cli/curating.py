"""The user's own changes: edit, forget, restore, pin and weaken."""

from collections.abc import Callable

import click

from sla import proposals
from sla.cli import editor
from sla.cli.common import reading, writing
from sla.core import files
from sla.core.errors import ParseError, SlaError
from sla.guards import editing
from sla.memory import changes, curation, factfile, scopes
from sla.memory.changes import Change
from sla.memory.facts import Fact


@click.command()
@click.argument("id")
@click.option("--scope", type=click.Choice(scopes.NAMES), default="everywhere", help="Which persona to edit.")
def edit(id: str, scope: str) -> None:
    """Open a fact, or the persona, in $VISUAL or $EDITOR.

    \b
    Example:
      sla edit use-pnpm
      sla edit persona
    """
    memory = reading(quiet=True)
    fact = None if id == "persona" else memory.find(id)
    target = fact.scope if fact else memory.scope(scope)
    path = fact.path if fact else target.persona
    before = files.read(path) if target.may_follow(path) else None
    with editor.edited(before or b"", path, path) as edited:
        if edited == (before or b""):
            click.echo("Nothing changed.")
            return
        try:
            with writing() as memory:
                if files.read(path) != before:
                    raise SlaError(f"{path} changed while the editor was open.")
                if len(edited) > factfile.MAX_FILE_BYTES:
                    raise SlaError(f"The edit is over {factfile.MAX_FILE_BYTES:,} bytes, so shorten it.")
                text = factfile.decode(edited)
                change = curation.edit(fact, text) if fact else curation.edit_persona(target, text)
                if fact:
                    editing.approve_edit(change, memory.place, fact, text)
                changes.apply(memory, change)
        except ParseError as error:
            raise SlaError(f"The edit does not parse ({error}).") from error
    click.echo(f"Saved {fact.id if fact else 'the persona'}.")


def _curate(id: str, change: Callable[[Fact], Change], verb: str, *, archived: bool = False) -> Fact:
    with writing() as memory:
        fact = memory.find(id, archived=archived)
        changes.apply(memory, change(fact))
        left = [each for each in memory.matching(fact.id) if each.scope.name != fact.scope.name]
    click.echo(f"{verb} {fact.id}: {fact.rule}")
    for other in left:
        click.echo(f"Its copy in the {other.scope.name} scope is the one that agents get now.")
    return fact


def _name_twins(gone: Fact, option: str = "") -> None:
    """Two machines or two branches may each have learned it. They stay, since the user may be dropping a duplicate."""
    for twin in reading(quiet=True).stating(gone.text):
        if twin.id != gone.id and set(twin.paths) == set(gone.paths):
            click.echo(f"Agents still get {twin.id}, which says the same: `sla forget {twin.id}{option}`")


@click.command()
@click.argument("id")
@click.option("--purge", is_flag=True, help="Erase it for good, from the journal, logs and queue too.")
def forget(id: str, purge: bool) -> None:
    """Move a fact to the archive, so that no agent gets it.

    \b
    Example:
      sla forget use-pnpm
    """
    if not purge:
        fact = _curate(id, curation.forget, "Forgot")
        click.echo("It is in `sla list --archived`, and `sla restore` brings it back.")
        _name_twins(fact)
        return
    from sla.learn.purge import purge as erase

    with writing() as memory:
        held = [
            each for each in proposals.at(memory.place, decided_too=True) if each.id == id and each.status != "applied"
        ]
        target = held[0] if held else memory.find(id, archived=None)
        erase(memory, target)
    click.echo(
        f"Purged {target.id} for good. The text may remain in git, or in your agents' own transcripts and memory."
    )
    if isinstance(target, Fact):
        _name_twins(target, " --purge")


@click.command()
@click.argument("id")
def restore(id: str) -> None:
    """Bring a fact back from the archive.

    \b
    Example:
      sla list --archived
      sla restore use-pnpm
    """
    _curate(id, curation.restore, "Restored", archived=True)


@click.command()
@click.argument("id")
@click.option("--off", is_flag=True, help="Unpin it.")
def pin(id: str, off: bool) -> None:
    """Rank a fact first, and keep models from replacing it.

    \b
    Example:
      sla pin use-pnpm
    """
    _curate(id, lambda fact: curation.pin(fact, not off), "Unpinned" if off else "Pinned")


@click.command()
@click.argument("id")
def weaken(id: str) -> None:
    """Rank a fact lower, by as much as one conversation raises it.

    \b
    Example:
      sla weaken use-pnpm
    """
    _curate(id, curation.weaken, "Weakened")

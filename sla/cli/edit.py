"""The user's own changes: edit, forget, restore, pin and weaken."""

from collections.abc import Callable

import click

from sla.cli import editor
from sla.cli.common import pass_workspace, reading, warn_of_mask, writing
from sla.core import encoding
from sla.core.errors import ParseError, SlaError
from sla.core.workspace import Workspace
from sla.learn import leftovers, lineage, purge
from sla.learn.authority import Origin
from sla.proposals import storage
from sla.runtime import files
from sla.runtime.screening import visible
from sla.store import changes, fact_file, guard_edits, scopes, user_edits
from sla.store.changes import Change
from sla.store.facts import Fact
from sla.store.store import Store
from sla.sync import settings


@click.command()
@click.argument("id")
@click.option("--scope", type=click.Choice(scopes.NAMES), default="everywhere", help="Which persona to edit.")
@pass_workspace
def edit(workspace: Workspace, id: str, scope: str) -> None:
    """Open a fact, or the persona, in $VISUAL or $EDITOR.

    \b
    Example:
      sla edit use-pnpm
      sla edit persona
    """
    store = reading(workspace, quiet=True)
    fact = None if id == "persona" else store.find(id)
    target = fact.scope if fact else store.scope(scope)
    path = fact.path if fact else target.persona
    before = files.read(path) if target.may_follow(path) else None
    with editor.edited(workspace.profile, before or b"", path, path) as edited:
        if edited == (before or b""):
            click.echo("Nothing changed.")
            return
        try:
            with writing(store.workspace) as (txn, store):
                if files.read(path) != before:
                    raise SlaError(f"{path} changed while the editor was open.")
                if len(edited) > fact_file.MAX_FILE_BYTES:
                    raise SlaError(f"The edit is over {fact_file.MAX_FILE_BYTES:,} bytes, so shorten it.")
                text = encoding.strict_text(edited)
                change = user_edits.edit(fact, text) if fact else user_edits.edit_persona(target, text)
                if fact:
                    guard_edits.approve_edit(change, store.location, fact, text)
                is_masked = change.adds_a_mask()
                changes.apply(txn, store, change)
        except ParseError as error:
            raise SlaError(f"The edit does not parse ({error}).") from error
    if is_masked:
        warn_of_mask("your edit")
    click.echo(f"Saved {fact.id if fact else 'the persona'}.")


def _curate(
    workspace: Workspace, id: str, change: Callable[[Fact], Change], verb: str, *, archived: bool = False
) -> None:
    with writing(workspace) as (txn, store):
        fact = store.find(id, archived=archived)
        changes.apply(txn, store, change(fact))
        left = [each for each in store.matching(fact.id) if each.scope.name != fact.scope.name]
    click.echo(f"{verb} {fact.id}: {fact.rule}")
    _name_copies(left)


def _name_copies(left: list[Fact]) -> None:
    for other in left:
        click.echo(f"Its copy in the {other.scope.name} scope is the one that agents get now.")


@click.command()
@click.argument("id")
@click.option(
    "--purge", "for_good", is_flag=True, help="Erase it for good, with its earlier wordings, from all that sla keeps."
)
@pass_workspace
def forget(workspace: Workspace, id: str, for_good: bool) -> None:
    """Move a fact to the archive, so that no agent gets it.

    \b
    Example:
      sla forget use-pnpm
    """
    if for_good:
        _purge(workspace, id)
        return
    with writing(workspace) as (txn, store):
        fact = store.find(id)
        twins = [each for each in store.stating(fact.text) if user_edits.are_twins(fact, each)]
        change = user_edits.forget(fact)
        for twin in twins:
            change.retire(twin)
        changes.apply(txn, store, change)
        left = store.stating(fact.text)
        copies = [each for each in store.matching(fact.id) if each.scope.name != fact.scope.name]
    click.echo(f"Forgot {fact.id}: {fact.rule}")
    for twin in twins:
        click.echo(f"Forgot {twin.id} too, which says the same.")
    _name_copies(copies)
    click.echo("It is in `sla list --archived`, and `sla restore` brings it back.")
    for other in left:
        if other.id != fact.id and set(other.paths) == set(fact.paths):
            click.echo(f"Agents still get {other.id}, which says the same: `sla forget {other.id}`")


def _to_purge(store: Store, reference: str) -> str:
    if any(each.id == reference for each in storage.at(store.location, decided_too=True)):
        return reference
    try:
        return store.find(reference, archived=None).id
    except SlaError:
        if lineage.is_only_in_journal(store.location, reference):
            return reference
        raise


def _purge(workspace: Workspace, reference: str) -> None:
    with writing(workspace) as (txn, store):
        id = _to_purge(store, reference)
        store.close()
        caller = Origin.of_this_process(store.location)
        purged = purge.purge(txn, store.location, [id], answering=caller.conversation)
    others = sorted({fact.id for fact in purged.lineage.facts} - {id})
    if others:
        click.echo(f"Purged {id}, with its other wordings and copies: {', '.join(others)}.")
    else:
        click.echo(f"Purged {id}.")
    remaining = leftovers.of(workspace.profile, purged)
    if remaining:
        click.echo(leftovers.HEADING)
    for line in remaining:
        click.echo(visible(f"  {line}"))
    if settings.current(workspace.profile) and purged.lineage.versions:
        click.echo("Run `sla sync` to take it out of the sync remote. Each other machine erases it at its next sync.")


@click.command()
@click.argument("id")
@pass_workspace
def restore(workspace: Workspace, id: str) -> None:
    """Bring a fact back from the archive.

    \b
    Example:
      sla list --archived
      sla restore use-pnpm
    """
    _curate(workspace, id, user_edits.restore, "Restored", archived=True)


@click.command()
@click.argument("id")
@click.option("--off", is_flag=True, help="Unpin it.")
@pass_workspace
def pin(workspace: Workspace, id: str, off: bool) -> None:
    """Rank a fact first, and keep models from replacing it.

    \b
    Example:
      sla pin use-pnpm
    """
    _curate(workspace, id, lambda fact: user_edits.pin(fact, not off), "Unpinned" if off else "Pinned")


@click.command()
@click.argument("id")
@pass_workspace
def weaken(workspace: Workspace, id: str) -> None:
    """Rank a fact lower, as if one conversation fewer had taught it.

    \b
    Example:
      sla weaken use-pnpm
    """
    _curate(workspace, id, user_edits.weaken, "Weakened")

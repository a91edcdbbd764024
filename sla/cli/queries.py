"""The commands that only read. They also work where a sandbox makes the home read-only."""

import os
from typing import Any

import click

from sla import agents
from sla.cli.common import (
    FREE_TEXT,
    caller_is_among,
    current_location,
    json_option,
    pass_workspace,
    print_json,
    reading,
)
from sla.core import activity, profiles
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.workspace import Workspace
from sla.learn.authority import Origin
from sla.runtime import paths
from sla.store import already_loaded, globs, journal, search
from sla.store.context import SessionContext
from sla.store.facts import Fact, one_line
from sla.store.store import Store


@click.command("list")
@click.option("--archived", is_flag=True, help="List the forgotten and replaced facts instead.")
@json_option
@pass_workspace
def list_facts(workspace: Workspace, archived: bool, as_json: bool) -> None:
    """List the facts, highest ranked first, with how many conversations taught each.

    \b
    Example:
      sla list
    """
    facts = reading(workspace).facts(archived=archived)
    if as_json:
        print_json([fact.to_json() for fact in facts])
    elif facts:
        click.echo("\n".join(map(_row, facts)))
    else:
        click.echo(
            "Nothing is archived." if archived else "No facts yet. Correct an agent, or run `sla remember TEXT`."
        )


def _row(fact: Fact) -> str:
    labels = click.style(f"{fact.scope.name:<10}  {fact.type:<9}  {fact.tier:<4} {fact.count:>2}×", dim=True)
    text = f"{fact.title}: {fact.rule}" if fact.title else fact.rule
    return f"{click.style(fact.id, fg='cyan')}  {labels}  {'[pinned] ' * fact.pinned}{text}"


@click.command(context_settings=FREE_TEXT)
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), default=10, show_default=True, help="At most this many facts.")
@json_option
@pass_workspace
def recall(workspace: Workspace, query: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find the facts that match a query.

    It searches all facts, and needs as close a match as a prompt does.

    \b
    Example:
      sla recall 'stripe webhook signature'
    """
    store, text = reading(workspace, quiet=True), " ".join(query)
    rows = search.relevant(store, text, limit=limit) + globs.matching(store, text, store.location.root)
    facts = store.at_rows(rows)[:limit] if caller_is_among(store.location.agents) else []
    _note_fetched(store, facts)
    if as_json:
        print_json([fact.to_json() for fact in facts])
    elif facts:
        click.echo("\n".join(_row(fact) + f"\n          Why: {one_line(fact.why)}" * bool(fact.why) for fact in facts))
    else:
        click.echo("No fact matches.", err=True)


def _note_fetched(store: Store, facts: list[Fact]) -> None:
    """For the report, a fact that a model has fetched is one that its conversation was given."""
    location = store.location
    if location.project and not location.is_paused:
        conversation = Origin.of_this_process(location).conversation
        activity.note_given(store.profile, location.project.id, conversation, [fact.id for fact in facts], 0)


def _sources(store: Store, fact: Fact) -> list[dict[str, Any]]:
    changes = [event.change for event in store.events_of(fact.id, "taught", "reinforced")]
    entries = reversed(list(journal.entries(store.profile, *changes))) if changes else ()
    return [
        {"time": entry.source.get("time", entry.time)} | {key: entry.source.get(key, "") for key in ("agent", "quote")}
        for entry in entries
    ]


@click.command()
@click.argument("id")
@json_option
@pass_workspace
def show(workspace: Workspace, id: str, as_json: bool) -> None:
    """Show a fact, with its Why and where it came from.

    ID may also be the fact's name or title.

    \b
    Example:
      sla show use-pnpm
    """
    store = reading(workspace, quiet=True)
    if not caller_is_among(store.location.agents):
        raise SlaError("sla is off, or this project is not enrolled for this agent. Run `sla init` here first.")
    fact = store.find(id, archived=None)
    sources = _sources(store, fact)
    _note_fetched(store, [fact])
    if as_json:
        print_json({**fact.to_json(), "sources": sources})
        return
    states = [fact.scope.name, fact.type, fact.tier, *["pinned"] * fact.pinned, *["archived"] * fact.scope.archived]
    click.echo(f"{click.style(fact.id, fg='cyan')}  {fact.title or fact.name}  ({', '.join(states)})\n\n{fact.text}\n")
    summary = "" if fact.description.rstrip("…") in one_line(fact.text) else fact.description
    details = [
        ("Description", summary),
        ("Why", fact.why),
        ("How to apply", fact.how),
        ("Replaced by", fact.replaced_by),
        ("Archived because", fact.reason),
    ]
    details += [("Triggers", ", ".join(fact.triggers)), ("Paths", ", ".join(fact.paths))]
    details += [("Guard", each) for each in fact.guards]
    for source in sources:
        quote = f': "{source["quote"]}"' if source["quote"] else ""
        details.append(("Taught", f"{source['time'][:10]}, {source['agent'] or 'command line'}{quote}"))
    for label, value in [*details, ("File", paths.tilde(fact.path))]:
        if value:
            click.echo(click.style(f"{label}: ", bold=True) + value)


def _review_leftovers(location: Location, agent: str) -> None:
    """Where an agent's hooks do not run, its model's `sla context` is the only sign that it has started."""
    from sla.core import chores
    from sla.runtime import background

    if not os.access(paths.home(), os.W_OK):
        return
    if profiles.are_several() and not location.workspace.locate(location.root).is_registered():
        background.drain(
            location.profile, agent, location.root, wait=True
        )  # That binds the project, before its transcript is read.
    if chores.advance(location.profile, "start", location.register().id, agent, agents.conversation(agent)):
        background.review(location.profile, agent, location.root)


@click.command()
@json_option
@pass_workspace
def context(workspace: Workspace, as_json: bool) -> None:
    """Print what an agent is told at the start of a conversation.

    Prints nothing in a project that is not enrolled.

    \b
    Example:
      sla context
    """
    location = current_location(workspace)
    caller, standing = next((agent for agent in agents.running() if agent in location.agents), None), None
    if location.agents and caller_is_among(location.agents):
        store = reading(location.workspace, quiet=True)
        if caller:
            standing = SessionContext(store, already_loaded.wanted_by(store, caller, "."), reader=(caller, "."))
        else:
            standing = SessionContext(store)
    if caller and standing:
        activity.note_given(
            workspace.profile,
            location.register().id,
            agents.conversation(caller),
            standing.lines,
            len(standing.text.encode()),
        )
        _review_leftovers(location, caller)
    if as_json:
        print_json({"text": standing.text if standing else "", "left_out": standing.left_out if standing else 0})
    elif standing:
        click.echo(standing.text, nl=False)
    elif not agents.running():
        click.echo("This project is not enrolled, so agents are told nothing. Run `sla init` here.", err=True)

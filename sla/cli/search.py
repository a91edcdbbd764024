"""`sla search`."""

import os
from typing import Any

import click

from sla import agents
from sla.agents.history import full_text
from sla.agents.history.index import History, Hit
from sla.cli.common import FREE_TEXT, caller_is_among, check_conversation, json_option, pass_workspace, print_json, warn
from sla.core.errors import SlaError
from sla.core.projects import Registry
from sla.core.screen import clean_line
from sla.core.wording import local_day
from sla.core.workspace import Workspace
from sla.runtime import ids, paths

# If another command updates the index for longer than this, the search uses what has been indexed so far.
_TIMEOUT_SECONDS = 20


@click.command(context_settings=FREE_TEXT)
@click.argument("query", nargs=-1, required=True)
@click.option("--agent", type=click.Choice(agents.names()), help="Search only this agent's conversations.")
@click.option("--here", is_flag=True, help="Search only this project.")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="Show at most this many.")
@json_option
@pass_workspace
def search(
    workspace: Workspace, query: tuple[str, ...], agent: str | None, here: bool, limit: int, as_json: bool
) -> None:
    """Search past conversations with all agents, in all projects of this profile.

    A message must have every word, with any ending. Words in double quotes must stand side by side.

    \b
    Example:
      sla search frozen lockfile
    """
    check_conversation(workspace.profile)
    text = " ".join(query)
    if not full_text.expression(text):
        raise SlaError("There is no word to search for. Give one or more, as in `sla search frozen lockfile`.")
    location = workspace.locate()
    if here and not location.agents:
        raise SlaError("This project is not enrolled. Run `sla init` here, or leave out --here.")
    with History(workspace) as history:
        for problem in history.update(_TIMEOUT_SECONDS):
            warn(clean_line(f"{paths.tilde(problem.path)} was not read: {problem.reason}."))
        project = location.register().id if here else ""
        registry = location.registry  # It now has this project, even if the stored one does not.
        hits = history.search(text, project=project, agent=agent or "", limit=limit, among=_visible_projects(registry))
    rows = [_row(hit, registry) for hit in hits]
    if as_json:
        print_json(rows)
    elif rows:
        click.echo("\n\n".join(map(_shown, rows)))
    elif registry.has_enrolled(in_profile=True):
        click.echo("No conversation matches.")
    else:
        click.echo("No project is enrolled, so no conversation is read. Run `sla init` in one.")


def _visible_projects(registry: Registry) -> list[str] | None:
    """The ids of the projects whose conversations the caller may read, or None if it may read all."""
    if caller_is_among(registry.global_agents):
        return None
    return [id for id, project in registry.projects.items() if caller_is_among(project.agents)]


def _row(hit: Hit, registry: Registry) -> dict[str, Any]:
    stored = registry.projects.get(hit.project)
    name = stored.name if stored else os.path.basename(registry.locate(hit.folder).root)
    return {
        "agent": hit.agent,
        "project": clean_line(name),
        "date": local_day(hit.time),
        "time": ids.timestamp(hit.time),
        "conversation": hit.conversation,
        "role": hit.role,
        "snippet": hit.snippet,
    }


def _shown(row: dict[str, Any]) -> str:
    heading = "  ".join(row[key] for key in ("date", "project", "agent", "role"))
    return f"{click.style(heading, bold=True)}\n  {row['snippet']}"

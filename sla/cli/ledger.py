"""`sla ledger`, and the drafting that other commands set off."""

import click

from sla import agents
from sla.cli.common import current_location, json_option, pass_workspace, print_json, warn, writing
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.wording import plural
from sla.core.workspace import Workspace
from sla.improve import project_groups
from sla.learn import procedures, remember, skill_candidates
from sla.llm import selection
from sla.proposals import ledger as entries
from sla.proposals import statuses
from sla.review import runs
from sla.runtime import background
from sla.runtime.screening import visible
from sla.store.changes import Change
from sla.store.facts import shorten


def draft_if_due(location: Location, caller: str = "", *, has_steps: bool = False) -> None:
    """An agent that is the `caller` is never kept waiting for a model. `has_steps` is for a fact just repeated."""
    if location.agents and has_steps:
        with writing(location.workspace) as (txn, store):
            procedures.follow_facts(txn, store)
    if not (
        location.agents
        and any(
            each.is_due_for_draft(location.workspace)
            for each in entries.observations(location.profile, location.register().id)
        )
    ):
        return
    if caller and location.workspace.settings.get("review.enabled"):
        background.review(
            location.profile,
            caller if caller in location.agents else selection.best(location.workspace, location.agents, [location]),
            location.root,
        )
        return
    try:
        with runs.indexed(location.workspace, warn) as history:
            drafted = skill_candidates.draft_all(
                location, history, use_model=not caller and bool(location.workspace.settings.get("review.enabled"))
            )
    except SlaError as error:
        warn(f"A skill could not be drafted. {error}")
        return
    for each in drafted if not caller else ():
        click.echo(describe(each), err=True)


def describe(drafted: skill_candidates.Drafted) -> str:
    if drafted.is_accepted:
        return f"Added the skill {drafted.name}. `sla skill show {drafted.name}` has it."
    return f"Drafted the skill {drafted.name}. Decide on it in `sla proposals` ({drafted.id})."


def may_be_told(workspace: Workspace, projects: list[str]) -> bool:
    """What was said in a project goes only to the agents that were picked for it."""
    running, registry = set(agents.running()), workspace.registry
    if not running or running & set(registry.global_agents):
        return True
    return all(id in registry.projects and running & set(registry.projects[id].agents) for id in projects if id)


def _told(workspace: Workspace, project: str | None) -> list[entries.Observation]:
    """Without the evidence from projects that have not picked the caller."""
    found = [
        each for each in entries.entries(workspace.profile, project) if project or may_be_told(workspace, each.projects)
    ]
    for each in found:
        each.evidence = [occurrence for occurrence in each.evidence if may_be_told(workspace, [occurrence.project])]
    return [each for each in found if each.evidence]


@click.group(invoke_without_command=True)
@click.option("--status", type=click.Choice(entries.STATUSES), help="Only those with this status.")
@click.option("--text", default="", help="Only those that hold these words.")
@click.option("--project", default="", help="Of this project, by its name or its folder, in place of the current one.")
@click.option("--all", "all_projects", is_flag=True, help="Of every project.")
@json_option
@click.pass_context
@pass_workspace
def ledger(
    workspace: Workspace,
    context: click.Context,
    status: str | None,
    text: str,
    project: str,
    all_projects: bool,
    as_json: bool,
) -> None:
    """List the workflows that may become skills, and the findings of `sla improve`.

    \b
    Example:
      sla ledger --status watching
      sla ledger --project shop --text "test database"
    """
    if context.invoked_subcommand:
        return
    location = current_location(workspace)
    id = (
        project_groups.project_called(project, location.registry)
        if project
        else None
        if all_projects
        else location.register().id
    )
    found = [
        each
        for each in _told(location.workspace, id)
        if status in (None, each.status(location.workspace)) and _holds(each, text)
    ]
    if as_json:
        print_json([each.to_json(location.workspace) for each in found])
        return
    for each in found:
        _tell(location.workspace, each)
    if not found:
        what = "no such entry" if status or text else "no entries"
        click.echo(f"The ledger has {what}" + " for this project. --all covers every one" * bool(id) + ".")


def _holds(entry: entries.Observation, text: str) -> bool:
    said = [text for each in entry.evidence for text in (each.quote, each.description, *each.steps)]
    whole = "\n".join([entry.id, entry.name, entry.kind, entry.description, *said]).casefold()
    return all(word in whole for word in text.casefold().split())


def _tell(workspace: Workspace, entry: entries.Observation) -> None:
    is_finding, status = isinstance(entry, entries.Finding), entry.status(workspace)
    count = (
        plural(len(entry.conversations(workspace)), "conversation")
        if entry.conversations(workspace) or not is_finding
        else "in the setup"
    )
    count += f", {workspace.settings.number('skills.repeats')} make a skill" * (status == "watching" and not is_finding)
    count += f", {plural(len(entry.counterexamples), 'exception')}" * bool(entry.counterexamples)
    click.echo(f"{click.style(entry.id, fg='cyan')}  {status:<10}  {visible(entry.name)}  ({count})")
    detail = entry.description if is_finding else "; ".join(entry.evidence[-1].steps)
    click.secho(f"          {shorten(visible(detail), 500 if is_finding else 200)}", dim=True)


def _named(id: str, here: str, among: list[entries.Observation]) -> list[entries.Observation]:
    """By id in any project, and by name in this one."""
    found = [e for e in among if id == e.id or (id == e.name and (here in e.projects or not e.projects))]
    if not found:
        raise SlaError(f"There is no workflow or finding {id!r} in this project. `sla ledger` shows the ids.")
    return found


@ledger.command()
@click.argument("id")
@json_option
@pass_workspace
def show(workspace: Workspace, id: str, as_json: bool) -> None:
    """Show one entry, with all its evidence and its proposals.

    \b
    Example:
      sla ledger show k3f9q2xa
    """
    here = current_location(workspace).register().id
    entry = _named(id, here, [*_told(workspace, here), *_told(workspace, None)])[0]
    if as_json:
        print_json({**entry.to_json(workspace), "proposals": [each.id for each in entry.filed(workspace.profile)]})
        return
    _tell(workspace, entry)
    for each in entry.evidence:
        origin = ", ".join(filter(None, (each.description, each.agent)))
        click.echo(shorten(visible(f'{each.time[:10]} "{each.quote or "; ".join(each.steps)}" ({origin})'), 1_000))
    for proposal in entry.filed(workspace.profile):
        click.echo(shorten(visible(f"Proposal {proposal.id}, {proposal.status}: {proposal.title}"), 1_000))


@ledger.command()
@click.argument("id")
@pass_workspace
def dismiss(workspace: Workspace, id: str) -> None:
    """Stop watching a workflow or a finding, so that nothing is proposed for it.

    \b
    Example:
      sla ledger dismiss cut-release
    """
    with writing(workspace) as (txn, store):
        found = _named(id, store.location.register().id, entries.entries(workspace.profile))
        change = Change("")
        for observation in found:
            entries.close(workspace.profile, change, observation, "dismissed", "you dismissed it")
            for waiting in (each for each in observation.filed(workspace.profile) if each.is_open):
                statuses.record(workspace.profile, change, waiting, "rejected", f"you dismissed the {observation.noun}")
        remember.commit(txn, store, change)
    click.echo(f"Dismissed {found[0].name}.")

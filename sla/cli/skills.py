"""`sla skill`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, TypeVar

import click

from sla import agents
from sla.agents.history.index import History
from sla.cli import editor, streams
from sla.cli.common import (
    READER_PATIENCE_SECONDS,
    has_terminal,
    json_option,
    pass_workspace,
    plural,
    print_json,
    reading,
    warn,
    writing,
)
from sla.core import encoding, off, redact
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.workspace import Workspace
from sla.learn.authority import Origin
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile
from sla.runtime.screening import visible
from sla.skills import catalog, spec, usage
from sla.store import scopes, skill_files, skill_lookup, skills
from sla.store.changes import Change, apply
from sla.store.facts import shorten
from sla.store.skills import MAIN, MAX_FILE_BYTES, Skill

Found = TypeVar("Found", bound=Skill)


@click.group()
def skill() -> None:
    """Manage the procedures that every agent can load.

    \b
    Example:
      sla skill list
    """


def _find(name: str, among: Sequence[Found], listing: str = "sla skill list") -> Found:
    if found := next((each for each in among if each.name == name), None):
        return found
    spec.check_name(name)
    raise SlaError(f"There is no skill {name!r} here. `{listing}` shows the names.")


def _catch_up_on_uses(workspace: Workspace) -> None:
    """Where the home is read-only or busy, the counts so far will do."""
    if os.access(workspace.profile.folder, os.W_OK):
        with suppress(SlaError, OSError), History(workspace) as history:
            history.update(READER_PATIENCE_SECONDS)
            usage.record(workspace, history)


def _obstacle(profile: Profile, found: Skill) -> str:
    is_active = found.scope and not found.scope.archived
    return skill_files.obstacle(profile, found, skill_files.contents(found)) if is_active else ""


def _described(profile: Profile, found: Skill) -> dict[str, Any]:
    count, last = usage.uses(profile, found)
    described = {
        "name": found.name,
        "description": found.description,
        "scope": found.scope.name if found.scope else None,
        "path": found.path,
        "metadata": found.metadata,
        "uses": count,
        "last_used": ids.timestamp(last) if count else None,
        "held": _obstacle(profile, found) or None,
        "archived": isinstance(found, catalog.Archived),
    }
    if isinstance(found, catalog.Archived):
        described |= {"reason": found.reason, "archived_at": ids.timestamp(found.time)}
    return described


def _status(row: dict[str, Any]) -> str:
    if row["archived"]:
        return f"archived {row['archived_at'][:10]}: {row['reason']}"
    if row["held"] == skill_files.NEEDS_APPROVAL:
        return f"not delivered: {row['held']}. Read it, then run `sla skill approve {row['name']}`"
    return f"not delivered: {row['held']}" if row["held"] else ""


@skill.command("list")
@click.option("--archived", is_flag=True, help="List the archived ones instead.")
@click.option("--all", "with_agents_own", is_flag=True, help="Also list those in your agents' own folders.")
@json_option
@pass_workspace
def list_(workspace: Workspace, archived: bool, with_agents_own: bool, as_json: bool) -> None:
    """List the skills that apply here, with how often each was used.

    \b
    Example:
      sla skill list
    """
    location = reading(workspace, quiet=True).location
    active = (
        catalog.everything(location) if with_agents_own else skill_lookup.at(workspace.profile, scopes.at(location))
    )
    if active:
        _catch_up_on_uses(location.workspace)
    rows = [_described(workspace.profile, each) for each in (catalog.archived(location) if archived else active)]
    if as_json:
        print_json(rows)
        return
    if not rows:
        click.echo("No skill is archived here." if archived else "No skills yet. `sla skill new NAME` writes one.")
    width = max((len(row["name"]) for row in rows), default=0)
    for row in rows:
        name = click.style(f"{visible(row['name']):<{width}}", bold=True)
        uses = plural(row["uses"], "use")
        click.echo(f"{name}  {row['scope'] or 'agent':<10}  {uses:<8}  {shorten(row['description'], 80)}")
        if status := _status(row):
            click.secho(f"{'':<{width}}  {status}", fg="yellow")


@skill.command()
@click.argument("name")
@json_option
@pass_workspace
def show(workspace: Workspace, name: str, as_json: bool) -> None:
    """Print a skill, and where its files are.

    \b
    Example:
      sla skill show cut-release
    """
    location = reading(workspace, quiet=True).location
    found = _find(name, [*catalog.everything(location), *skills.shipped(), *_archived_for_a_person(location)])
    if agents.running():
        _count_use(found, location)
    else:
        _catch_up_on_uses(location.workspace)
    contents = skill_files.contents(found)
    text = visible(encoding.lenient_text(contents.get(MAIN, b"")))
    row = {
        **_described(workspace.profile, found),
        "text": redact.mask(text, redact.credentials(text)),
        "files": [*contents],
    }
    if as_json:
        print_json(row)
        return
    click.echo(row["text"].rstrip() + "\n")
    last = f", last on {row['last_used'][:10]}" if row["last_used"] else ""
    for path in contents:
        click.secho(f"File: {visible(os.path.join(found.folder, path))}", dim=True)
    click.secho(f"Used in {plural(row['uses'], 'conversation')}{last}.", dim=True)
    if status := _status(row):
        warn(f"This skill is {status}.")


def _archived_for_a_person(location: Location) -> list[catalog.Archived]:
    return [] if agents.running() else catalog.archived(location)


def _count_use(found: Skill, location: Location) -> None:
    """A model may run `show` unasked, so it must not be a way round an approval."""
    if obstacle := _obstacle(location.profile, found):
        raise SlaError(f"The skill {found.name} is held back: {obstacle}. The user can read it at a terminal.")
    origin = Origin.of_this_process(location)
    if origin.agent in location.agents and not (off.is_off() or location.is_paused):
        # In a sandbox that makes the home read-only, the transcript shows this use later.
        with suppress(SlaError, OSError):
            usage.note(
                location.workspace,
                found,
                location.project.id if location.project else "",
                origin.agent,
                origin.conversation,
            )


@skill.command()
@click.argument("name")
@click.option("--description", default="", help='When to use it, starting "Use when". Agents choose by this line.')
@click.option("--scope", type=click.Choice(scopes.NAMES), help="Who gets it. The default is repo.")
@pass_workspace
def new(workspace: Workspace, name: str, description: str, scope: str | None) -> None:
    """Write a skill. Its steps come from stdin, or from your editor at a terminal.

    \b
    Example:
      sla skill new cut-release --description "Use when cutting a release." < steps.md
    """
    spec.check_name(name)
    store = reading(workspace, quiet=True)
    scope = store.scope(scope or "repo").name
    _check_free(store.location, name, scope)
    path = os.path.join(skills.folder_of(store.scope(scope)), name)
    with (
        _from_editor(workspace.profile, name, description, path)
        if has_terminal()
        else nullcontext(_from_stdin()) as written
    ):
        _add(store.workspace, name, scope, _as_skill(name, description, written))
    click.echo(f"Added {name}: {paths.tilde(os.path.join(path, MAIN))}")
    if (added := skills.read(path, store.scope(scope))) and (status := _status(_described(workspace.profile, added))):
        warn(f"This skill is {status}.")


def _add(workspace: Workspace, name: str, scope: str, text: str) -> None:
    with writing(workspace) as (txn, store):
        change = Change(f"add the skill {name}")
        catalog.add(change, store.scope(scope), name, {MAIN: text})
        if skill_files.runs_code({MAIN: text}) and not agents.running():
            catalog.approve(workspace.profile, change, {MAIN: text})
        apply(txn, store, change)


def _check_free(location: Location, name: str, scope: str) -> None:
    """A skill may hide one in a wider scope."""
    wider = scopes.NAMES[scopes.NAMES.index(scope) + 1 :]
    for other in [*catalog.everything(location), *skills.shipped()]:
        if other.name == name and not (other.scope and other.scope.name in wider):
            advice = f"Edit that one, or use the name {catalog.free_name(location, name)}."
            raise SlaError(f"There is a skill {name} already, in {paths.tilde(other.folder)}. {advice}")


def _from_stdin() -> str:
    advice = "Keep the steps, and put the rest in references/."
    data = b"" if os.isatty(0) else streams.piped(MAX_FILE_BYTES, "The text", advice)
    if (text := skill_files.as_text(data)) is None:
        raise SlaError("The text on stdin is binary, or is not UTF-8. Convert it, and try again.")
    return text


@contextmanager
def _from_editor(profile: Profile, name: str, description: str, folder: str) -> Iterator[str]:
    start = spec.render(name, description or "Use when ...", f"# {name}\n\n1. ")
    with editor.edited(profile, start.encode(), f"{name}.md", os.path.join(folder, MAIN)) as edited:
        if (text := skill_files.as_text(edited)) is None:
            raise SlaError("The file is binary, or is not UTF-8.")
        if text.replace("\r\n", "\n").strip() in ("", start.strip()):
            raise SlaError("You wrote nothing, so no skill was added. Run the command again, and save the file.")
        yield text


def _as_skill(name: str, description: str, written: str) -> str:
    """A whole SKILL.md keeps its own front matter."""
    keys, body = skills.split(written)
    if not body.strip():
        raise SlaError(f"The skill has no steps. Give them on stdin: `sla skill new {name} < steps.md`.")
    if not spec.problems(name, written):
        return written
    if "description" in keys:
        # YAML takes neither a blank line before the keys, nor the no-break spaces of text copied from a page.
        return written.removesuffix(body).lstrip().replace("\xa0", " ") + body
    if not description.strip():
        raise SlaError('A skill needs a description. Add --description "Use when ...".')
    return spec.render(name, description, written)


@skill.command()
@click.argument("name")
@click.option("--reason", default="archived by you", help="Kept with it.")
@pass_workspace
def archive(workspace: Workspace, name: str, reason: str) -> None:
    """Take a skill away from the agents, and keep its files.

    \b
    Example:
      sla skill archive cut-release --reason "CI does it now"
    """
    with writing(workspace) as (txn, store):
        found, change = _find(name, catalog.everything(store.location)), Change(f"archive the skill {name}")
        catalog.archive(change, found, reason)
        apply(txn, store, change)
        _remove_emptied(found)
    click.echo(f"Archived {name}. `sla skill restore {name}` brings it back.")


@skill.command()
@click.argument("name")
@pass_workspace
def restore(workspace: Workspace, name: str) -> None:
    """Bring back the skill that was last archived under this name.

    \b
    Example:
      sla skill restore cut-release
    """
    with writing(workspace) as (txn, store):
        found = _find(name, catalog.archived(store.location), "sla skill list --archived")
        change = Change(f"restore the skill {name}")
        catalog.restore(change, found)
        apply(txn, store, change)
        _remove_emptied(found)
    click.echo(f"Restored {name}.")


def _remove_emptied(moved: Skill) -> None:
    files.remove_empty([folder for folder, _, _ in os.walk(moved.folder)])


@skill.command()
@click.argument("name")
@pass_workspace
def approve(workspace: Workspace, name: str) -> None:
    """Let agents have a team's or a model's skill that can run code, as its files are now.

    Read it first with `sla skill show`. Any change to its files needs a new approval.

    \b
    Example:
      sla skill approve cut-release
    """
    with writing(workspace) as (txn, store):
        found = _find(name, skill_lookup.at(workspace.profile, store.scopes))
        contents = skill_files.contents(found)
        obstacle = skill_files.obstacle(workspace.profile, found, contents)
        if obstacle not in ("", skill_files.NEEDS_APPROVAL):
            raise SlaError(f"The skill {name} cannot be approved: {obstacle}. Correct {paths.tilde(found.folder)}.")
        if obstacle:
            change = Change(f"approve the skill {name}")
            catalog.approve(workspace.profile, change, contents)
            apply(txn, store, change)
    click.echo(f"Approved {name}: {visible(', '.join(contents))}." if obstacle else f"{name} needs no approval.")

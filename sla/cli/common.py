"""What the commands share."""

import json
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import click

from sla import agents
from sla.core import feeds, off, profiles, spool, transaction
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.redact import MASK
from sla.core.screen import clean_line
from sla.core.transaction import Transaction
from sla.core.wording import plural as plural
from sla.core.workspace import Workspace
from sla.runtime import paths
from sla.runtime.paths import Profile
from sla.store import persona, views
from sla.store.store import Store

# A command that only reads does not wait long for a writer.
READER_PATIENCE_SECONDS = 5

# Gives a command the workspace of the working folder, as its first argument.
pass_workspace = click.make_pass_decorator(Workspace, ensure=True)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

# For commands whose argument is free text, which may start with a dash.
FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def warn_of_mask(where: str) -> None:
    warn(f"A secret was removed from {where}, which has {MASK} in its place.")


def warn(message: str) -> None:
    click.echo(click.style("Warning: ", fg="yellow") + message, err=True)


def say_waiting() -> None:
    click.echo("Waiting for the review that is running.", err=True)


def tell_dropped(op: str, reason: str) -> None:
    click.secho(clean_line(f"Dropped an operation ({op}): {reason.rstrip('.')}."), dim=True)


def has_terminal() -> bool:
    return os.isatty(0) and sys.stdout.isatty()


def settle_if_needed(txn: Transaction, workspace: Workspace, folder: str) -> None:
    if workspace.locate(folder).needs_settling():
        from sla.install.project_split import settle

        settle(txn, workspace, folder)


def drain_if_needed(txn: Transaction, workspace: Workspace, folder: str = ".") -> None:
    """Every command starts by taking in what waits."""
    settle_if_needed(txn, workspace, folder)
    if spool.waiting() or feeds.grown(workspace.locate(folder)):
        from sla.learn.drain import drain

        drain(txn, workspace, folder)


def current_location(workspace: Workspace, folder: str = ".") -> Location:
    """In a sandbox that makes the home read-only, or while another command writes, this just reads."""
    location = workspace.locate(folder)
    is_behind = os.path.exists(paths.pending()) or location.needs_settling() or spool.waiting() or feeds.grown(location)
    if os.path.isdir(paths.home()) and is_behind:
        with suppress(SlaError), transaction.begin(workspace, READER_PATIENCE_SECONDS) as txn:
            drain_if_needed(txn, workspace, folder)
        location = workspace.locate(folder)
    return location


def check_conversation(profile: Profile) -> None:
    """A model that changes folder, or whose project was rebound under it, must not reach another profile that way."""
    for agent in agents.running() if profiles.are_several() else ():
        if other := profiles.begun_elsewhere(profile, agent, agents.conversation(agent)):
            raise SlaError(
                f"This conversation began in the profile {other}, and this folder is in {profile.name}. "
                "Run the command in the conversation's own project, or start a new conversation here."
            )


def caller_is_among(picked: Collection[str]) -> bool:
    """What was said in a project goes to a person, or to an agent that was picked for it and has sla on."""
    running = agents.running()
    return not running or (not off.is_off() and any(agent in picked for agent in running))


def reading(workspace: Workspace, *, quiet: bool = False) -> Store:
    """The memory here, with edits by hand noticed and passed on to the generated files."""
    check_conversation(workspace.profile)
    store = Store(current_location(workspace))
    with suppress(SlaError, OSError):
        if views.stale_indexes(store):
            with transaction.begin(workspace, READER_PATIENCE_SECONDS) as txn:
                store.refresh()
                views.publish(txn, store, all_projects=True)
        else:
            views.write_all_views(store)
    for path, problem in [] if quiet else problems(store):
        warn(f"{path}: {problem}.")
    return store


def problems(store: Store) -> list[tuple[str, str]]:
    skipped = [(path, f"skipped, {problem}") for path, problem in store.problems()]
    return skipped + [(scope.persona, problem) for scope in store.scopes if (problem := persona.problem(scope))]


@contextmanager
def writing(workspace: Workspace) -> Iterator[tuple[Transaction, Store]]:
    """A transaction, and the store of the working folder as it is under the lock."""
    if not os.path.isdir(paths.home()):
        raise SlaError("Nothing is stored yet. Run `sla init` in a project first.")
    check_conversation(workspace.profile)
    with transaction.begin(workspace) as txn:
        drain_if_needed(txn, workspace)
        yield txn, Store(workspace.locate())

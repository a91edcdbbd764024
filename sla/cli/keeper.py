"""`sla keeper`."""

import os
from contextlib import nullcontext
from dataclasses import asdict

import click

from sla.cli import streams
from sla.cli.common import (
    current_location,
    json_option,
    pass_workspace,
    print_json,
    say_waiting,
    tell_dropped,
    warn,
)
from sla.core import chores, encoding, error_log, off, profiles, purges
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.wording import plural
from sla.core.workspace import Workspace
from sla.install import schedule
from sla.keeper import batches, fact_sets
from sla.keeper.notes import KeeperResult
from sla.keeper.run import KeeperRun
from sla.llm import client, replies
from sla.review import runs
from sla.runtime import paths
from sla.runtime.paths import Profile
from sla.runtime.screening import visible

MAX_REPLY_BYTES = 1_000_000


@click.command()
@click.option("--dry-run", is_flag=True, help="Report the findings and change nothing.")
@click.option("--no-model", is_flag=True, help="Ask no model: merge plain duplicates, and propose the rest.")
@click.option("--all", "all_projects", is_flag=True, help="Cover every enrolled project of this profile.")
@click.option("--prompt", "prints", is_flag=True, help="Print the prompt, for a model of your choice to answer.")
@click.option("--apply", "applies", is_flag=True, help="Read that model's reply from stdin, and apply it.")
@click.option("--scheduled", is_flag=True, hidden=True)
@json_option
@pass_workspace
def keeper(
    workspace: Workspace,
    dry_run: bool,
    no_model: bool,
    all_projects: bool,
    prints: bool,
    applies: bool,
    scheduled: bool,
    as_json: bool,
) -> None:
    """Clean up the memory: correct or archive stale facts, and merge duplicates.

    Nothing is deleted, and `sla undo` takes a whole run back. Outside a project it covers the whole profile.

    \b
    Example:
      sla keeper --dry-run
    """
    if no_model + prints + applies > 1 or ((prints or applies) and all_projects):
        raise click.UsageError("Use only one of --no-model, --prompt and --apply, and the last two without --all.")
    if off.is_off() or off.is_own_call():
        raise SlaError("SLA_OFF is set, or this is inside one of sla's own calls to a model, so nothing was checked.")
    if scheduled:
        if workspace.settings.get("schedule.enabled") and schedule.timing.is_due(workspace):
            _weekly(workspace, dry_run, no_model)
        return
    here = current_location(workspace)
    locations = _locations(here, all_projects, by_hand=prints or applies)
    if prints:
        _print_prompt(KeeperRun(locations, here, dry_run=True))
        return
    outcome = _clean_up(locations, here, dry_run, no_model, _reply() if applies else None)
    _tell(outcome, as_json, has_model=not no_model)


def _weekly_in_profile(workspace: Workspace, dry_run: bool, no_model: bool) -> KeeperResult | None:
    current_location(workspace, paths.home())
    here, locations = workspace.nowhere(), fact_sets.enrolled(workspace)
    if not (locations or here.agents):
        return None
    return _clean_up(locations, here, dry_run, no_model, scheduled=True)


def _weekly(workspace: Workspace, dry_run: bool, no_model: bool) -> None:
    """Each profile has a run of its own, and one that fails costs the others nothing."""
    outcomes, failures = [], []
    for name in profiles.names():
        try:
            if outcome := _weekly_in_profile(workspace.in_profile(name), dry_run, no_model):
                outcomes.append(outcome)
        except (SlaError, OSError) as error:
            error_log.record(Profile(name), "weekly clean-up", error, log="schedule")
            failures.append(error)
    if failures or not outcomes:
        raise failures[0] if failures else SlaError("No project is enrolled. Run `sla init` in one.")
    schedule.timing.mark_done(workspace, fully=not any(outcome.errors for outcome in outcomes))


@purges.restarting
def _clean_up(
    locations: list[Location],
    here: Location,
    dry_run: bool,
    no_model: bool,
    reply: list[object] | None = None,
    *,
    scheduled: bool = False,
) -> KeeperResult:
    asks_nothing = dry_run and (no_model or reply is not None)
    # No two runs judge the same facts, and a review that is running gets to finish.
    with nullcontext() if asks_nothing else client.model_lock(here.profile, None if scheduled else say_waiting):
        if not dry_run:
            with runs.indexed(here.workspace, lambda message: None):
                pass  # That counts the uses of skills.
        run = KeeperRun(locations, here, dry_run, unattended=scheduled)
        if reply is not None:
            run.apply_manual_reply(reply)
        elif not no_model:
            run.ask_model(
                lambda fact_set: None if scheduled else click.echo(f"Judging facts of {fact_set.name}.", err=True)
            )
        outcome = run.finish()
    if not dry_run:
        chores.sync_if_due(here.profile, after_change=True)
    return outcome


def _locations(here: Location, all_projects: bool, *, by_hand: bool) -> list[Location]:
    if here.agents and here.is_registered() and here.can_be_project and not all_projects:
        return [here]
    found = fact_sets.enrolled(here.workspace)
    if not os.path.isdir(paths.home()) or not (found or here.agents) or (by_hand and not here.agents):
        raise SlaError("This project is not enrolled, so there is nothing to clean up. Run `sla init` here first.")
    return [] if by_hand else found


def _print_prompt(run: KeeperRun) -> None:
    task = run.manual_task()
    run.record_shown(task)
    found = task.batches
    click.echo(task.prompt() if found else "The memory holds nothing to judge.")
    if left := sum(len(batches.unjudged(b.fact_set, run.notes.judged[b.fact_set.id] | b.marks)) for b in found):
        click.echo(f"After this batch, {plural(left, 'more fact')} wait.")


def _reply() -> list[object]:
    if os.isatty(0):
        raise SlaError("--apply reads a model's reply from stdin. Pipe it in: `sla keeper --apply < reply.json`.")
    data = streams.piped(MAX_REPLY_BYTES, "The reply on stdin", "Give only the model's answer.")
    try:
        return replies.operations(encoding.lenient_text(data), "")
    except replies.UnusableError as error:
        raise SlaError(f'The reply on stdin {error}. It must be {{"operations": [...]}}.') from error


def _tell(outcome: KeeperResult, as_json: bool, *, has_model: bool) -> None:
    for error in outcome.errors:
        warn(f"{error} Without a model, only plain duplicates are merged, and the rest is left to you.")
    if as_json:
        print_json(asdict(outcome))
        return
    for line in outcome.lines():
        click.echo(visible(line))
    for each in outcome.dropped:
        tell_dropped(each["op"], each["reason"])
    click.echo(f"{outcome.summary}." + " This was a dry run, so the memory has not changed." * outcome.dry_run)
    if has_model and outcome.unjudged and not outcome.errors:
        click.echo(f"The model has yet to judge {plural(outcome.unjudged, 'fact')}. The next run goes on with them.")
    if not outcome.dry_run and any(each["action"] == "propose" for each in outcome.findings):
        click.echo("Decide on what is proposed with `sla proposals`.")
    if outcome.change:
        click.echo("`sla undo` takes the whole run back.")

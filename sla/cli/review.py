"""`sla review`, and the offer of it that ends `sla init`."""

import time
from dataclasses import asdict

import click

from sla.agents.history.index import History
from sla.cli.common import (
    current_location,
    has_terminal,
    json_option,
    pass_workspace,
    plural,
    print_json,
    say_waiting,
    tell_dropped,
    warn,
    warn_of_mask,
)
from sla.cli.ledger import describe
from sla.core import off, purges, turns
from sla.core.errors import SlaError
from sla.core.projects import Location
from sla.core.wording import local_day
from sla.core.workspace import Workspace
from sla.learn.skill_candidates import Drafted
from sla.llm import client
from sla.llm.runner import CHARACTERS_PER_TOKEN, choose
from sla.llm.task import Dropped
from sla.review import runs, saved
from sla.review.batches import TurnBatch
from sla.review.task import BatchResult
from sla.store import journal
from sla.store.facts import shorten

HISTORY_DAYS = 14
# A review of the history stops after this many failures in a row.
MAX_FAILURES = 3
_VERBS = {
    "created": "Learned",
    "observed": "Workflow",
    "replaced": "Now",
    "enriched": "Added to",
    "proposed": "Proposed as",
    "held": "Held for you as",
}


@click.command()
@click.option("--history", "of_history", is_flag=True, help="Learn from this project's past conversations.")
@click.option("--days", type=click.IntRange(1, runs.MAX_HISTORY_DAYS), help=f"How far back.  [default: {HISTORY_DAYS}]")
@click.option("--all", "all_projects", is_flag=True, help="With --history: of every enrolled project.")
@click.option("--dry-run", is_flag=True, help="With --history: show how much would be sent, and send nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before sending.")
@json_option
@purges.restarting
@pass_workspace
def review(
    workspace: Workspace,
    of_history: bool,
    days: int | None,
    all_projects: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Review all waiting turns now, and print what was learned.

    It waits for a running review, and ignores the back-off and the daily cap.

    \b
    Example:
      sla review
      sla review --history --days 7
    """
    if not of_history and (days or all_projects or dry_run):
        raise click.UsageError("--days, --all and --dry-run go with --history.")
    location, began = current_location(workspace), time.time()
    if off.is_off():
        raise SlaError("SLA_OFF is set, so nothing was reviewed.")
    if not (location.registry.has_enrolled() if all_projects or not of_history else location.agents):
        raise SlaError("This project is not enrolled, so its conversations are not read. Run `sla init` here first.")
    if of_history and location.is_paused and not all_projects:
        raise SlaError("Learning is paused in this project, so nothing was reviewed. `sla resume` ends that.")
    teller = _Teller(location.workspace, as_json)
    with client.model_lock(workspace.profile, say_waiting), runs.indexed(location.workspace, warn) as history:
        teller.tell_meanwhile(began)
        if not of_history:
            teller.review(runs.waiting(location.workspace, history), history)
        elif history:
            project = location.register().id if location.can_be_project and not all_projects else ""
            jobs = runs.past(location.workspace, history, days or HISTORY_DAYS, project)
            teller.note(_amount(location.workspace, jobs, days or HISTORY_DAYS))
            teller.planned = {"turns": sum(len(job.batch.turns) for job in jobs), "calls": len(jobs)}
            teller.planned["characters"] = sum(job.characters for job in jobs)
            asks = has_terminal() and not (yes or as_json)
            if jobs and not dry_run and (not asks or click.confirm("Send it?", default=True)):
                teller.review([job.batch for job in jobs], history)
        else:
            raise SlaError("Without the transcripts there is no history to review. Mend the cause above.")
    teller.finish(quietly=of_history)


class _Teller:
    """Reviews batches in the foreground, and tells what comes of each."""

    def __init__(self, workspace: Workspace, as_json: bool) -> None:
        self._workspace = workspace
        self.as_json = as_json
        self.reports: list[BatchResult] = []
        self.drafted: list[Drafted] = []
        self.planned: dict[str, int] = {}

    def note(self, line: str) -> None:
        click.echo(line, err=self.as_json)

    def tell_meanwhile(self, began: float) -> None:
        for entry in journal.entries(self._workspace.profile):
            if not began <= entry.seconds <= time.time():
                break
            if entry.source.get("by") == saved.BY_REVIEW:
                self.note(f"The running review did this: {entry.summary}")

    def review(self, found: list[TurnBatch], history: History | None) -> None:
        for number, batch in enumerate(found, 1):
            if len(found) > 1 or not batch.is_queued:
                day, size = local_day(batch.start), plural(len(batch.turns), "turn")
                click.echo(f"[{number}/{len(found)}] {batch.agent}, {day}, {size}", err=True)
            try:
                report = runs.on_request(self._workspace, batch, history)
            except KeyboardInterrupt:
                command = "sla review" if batch.is_queued else "sla review --history"
                click.echo(f"\nStopped. What was learned is kept, and `{command}` goes on from here.", err=True)
                raise SystemExit(130) from None
            if report:
                self._tell(report)
            latest = self.reports[-MAX_FAILURES:]
            if not batch.is_queued and sum(bool(each.error) for each in latest) == MAX_FAILURES:
                return
        self.drafted = runs.drafts(self._workspace, history)
        for each in self.drafted:
            self.note(describe(each))

    def _tell(self, report: BatchResult) -> None:
        self.reports.append(report)
        for result in [] if self.as_json else report.results:
            if isinstance(result, Dropped):
                tell_dropped(result.op, result.reason)
            else:
                verb = _VERBS.get(result.action, result.action.capitalize())
                click.echo(f"{verb} {click.style(result.id, fg='cyan')}: {shorten(result.text, 300)}")
                if result.masked:
                    warn_of_mask(result.id)

    def finish(self, *, quietly: bool) -> None:
        """`quietly` leaves out the line that there was nothing to do."""
        done = sum(len(report.batch.turns) for report in self.reports if not report.error)
        failures = [report for report in self.reports if report.error]
        left = max(self.planned.get("turns", 0) - done, sum(len(report.batch.turns) for report in failures))
        learned = []
        dropped = []
        for report in self.reports:
            for result in report.results:
                if isinstance(result, Dropped):
                    dropped.append(asdict(result))
                else:
                    learned.append(asdict(result) | {"project": report.batch.project})
        for each in learned:
            if not each["masked"]:
                del each["masked"]
        if self.as_json:
            summary = {"turns": done, "calls": len(self.reports), "learned": learned, "dropped": dropped}
            summary["drafted"] = [asdict(each) for each in self.drafted]
            errors = [report.error for report in failures]
            print_json({**summary, "errors": errors, **({"planned": self.planned} if self.planned else {})})
        elif done:
            outcome = f"{plural(len(learned), 'change')}. `sla log` lists them." if learned else "nothing new."
            click.echo(f"Reviewed {plural(done, 'turn')}: {outcome}")
        elif not (failures or quietly):
            is_paused = turns.turn_files(self._workspace.profile, states=turns.WAITING)
            click.echo(
                "What waits is in a project where learning is paused." if is_paused else "Nothing waits for review."
            )
        if failures:
            causes = " ".join(list(dict.fromkeys(report.error for report in failures))[:3])
            raise SlaError(f"{causes} {plural(left, 'turn')} could not be reviewed, and none is lost: run this again.")


def _amount(workspace: Workspace, jobs: list[runs.PlannedReview], days: int) -> str:
    if not jobs:
        return f"No conversation of the last {plural(days, 'day')} is left to review."
    said, characters = sum(len(job.batch.turns) for job in jobs), sum(job.characters for job in jobs)
    conversations = len({(job.batch.agent, job.batch.conversation) for job in jobs})
    runners = [
        (choose(workspace, agent), root) for agent, root in dict.fromkeys((job.batch.agent, job.folder) for job in jobs)
    ]
    payers = "; ".join(
        dict.fromkeys(f"{runner.title}, paid by {runner.login(workspace, root)}" for runner, root in runners)
    )
    return (
        f"{plural(said, 'turn')} in {plural(conversations, 'conversation')} of the last {plural(days, 'day')}: "
        f"{plural(len(jobs), 'call')} with about {characters:,} characters "
        f"({characters // CHARACTERS_PER_TOKEN:,} tokens), redacted, to {payers}."
    )


def offer_before_move(location: Location) -> None:
    """Once the project is in another profile, this one reviews nothing of it. Call this inside `client.model_lock`."""
    project = location.register().id
    count = len(turns.turn_files(location.profile, project, turns.WAITING))
    if not count or location.is_paused or off.is_off() or not location.workspace.settings.get("review.enabled"):
        return
    if not click.confirm(f"Review {plural(count, 'waiting turn')} in {location.profile.name} first?", default=True):
        return
    teller = _Teller(location.workspace, as_json=False)
    try:
        with runs.indexed(location.workspace, warn) as history:
            teller.review(
                [batch for batch in runs.waiting(location.workspace, history) if batch.project == project], history
            )
        teller.finish(quietly=True)
    except SlaError as error:
        warn(str(error))


def offer(location: Location, *, is_global: bool, ask: bool) -> None:
    """Ends `sla init`. Only a person's yes sends anything."""
    command = "sla review --history" + " --all" * is_global
    if not ask or client.is_running():
        click.echo(f"\n`{command}` learns from your conversations of the last {HISTORY_DAYS} days.")
        return
    with client.model_lock(location.profile, say_waiting), runs.indexed(location.workspace, warn) as history:
        jobs = (
            runs.past(location.workspace, history, HISTORY_DAYS, "" if is_global else location.register().id)
            if history
            else []
        )
        if not jobs:
            return
        click.secho("\nPast conversations", bold=True)
        teller = _Teller(location.workspace, as_json=False)
        try:
            click.echo(f"  {_amount(location.workspace, jobs, HISTORY_DAYS)}")
            if not click.confirm("  Learn from them now?", default=False):
                click.echo(f"  `{command}` does it later.")
                return
            teller.review([job.batch for job in jobs], history)
            teller.finish(quietly=True)
        except SlaError as error:
            warn(f"{error} `{command}` goes on from here.")

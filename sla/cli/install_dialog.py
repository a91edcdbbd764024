"""Shows the plan of `sla init` or `sla uninstall`, asks once, and applies it."""

from abc import ABC, abstractmethod

import click

from sla.cli.common import has_terminal
from sla.cli.schedule import TurningOff, TurningOn
from sla.core import diffs, encoding, git, transaction
from sla.core.errors import SlaError
from sla.core.screen import clean
from sla.core.transaction import Write
from sla.install.plan import InstallPlan
from sla.runtime import paths
from sla.store import views
from sla.store.store import Store

ScheduleChange = TurningOn | TurningOff | None


class InstallDialog(ABC):
    """The steps that init and uninstall share. Each of them supplies its own plan and heading."""

    @abstractmethod
    def make_plan(self) -> InstallPlan: ...

    @abstractmethod
    def heading(self, plan: InstallPlan) -> str: ...

    @abstractmethod
    def schedule_change(self, plan: InstallPlan) -> ScheduleChange:
        """What is to happen to the weekly clean-up's job, if anything."""

    def announce(self, plan: InstallPlan, schedule: ScheduleChange) -> None:
        """Print what the user should know beyond the files that change."""
        if schedule:
            schedule.announce()

    def run(self, *, dry_run: bool, yes: bool) -> InstallPlan | None:
        """Returns the plan that is now in effect, or None if it was only shown."""
        plan = self.make_plan()
        schedule = self.schedule_change(plan)
        changes_files = plan.steps and (plan.shown or plan.changes_enrolment)
        if not (changes_files or (schedule and schedule.changes)):
            if not dry_run:
                _update_own_records(plan, schedule)
            click.echo("Nothing to change.")
            self.announce(plan, schedule)
            return None if dry_run else plan

        click.secho(self.heading(plan) + "\n", bold=True)
        _print_steps(plan, with_diffs=dry_run)
        if schedule:
            schedule.show_steps(with_diffs=dry_run)
        self.announce(plan, schedule)
        if dry_run:
            click.echo("\nThis was a dry run, and nothing was written.")
            return None
        if not yes and not has_terminal():
            raise SlaError("There is no terminal to ask at, so nothing was written. Add --yes to accept this plan.")
        if not yes and not click.confirm("\nApply?", default=True):
            click.echo("Nothing was written.")
            return None

        with transaction.begin(plan.workspace) as txn:
            plan = self.make_plan()  # The files may have changed while the question was open.
            plan.apply(txn)
            views.publish(txn, Store(plan.workspace.locate()))
        # This runs without the lock, because a scheduler may be slow to answer.
        schedule = self.schedule_change(plan)
        if schedule:
            schedule.apply()
        return plan


def _update_own_records(plan: InstallPlan, schedule: ScheduleChange) -> None:
    """Apply a plan that changes only sla's own records, which needs no question."""
    if plan.steps:
        with transaction.begin(plan.workspace) as txn:
            plan.apply(txn)
    if schedule:
        schedule.apply()


def _print_steps(plan: InstallPlan, *, with_diffs: bool) -> None:
    for step in plan.shown:
        write = step.write
        path = write.path
        if plan.location.can_be_project:
            path = path.removeprefix(plan.location.root + "/")
        tracked = click.style(" [tracked by git]", fg="yellow") if git.is_tracked(write.path) else ""
        purpose = click.style(f"({step.purpose})", dim=True)
        click.echo(f"  {_verb(write):<6}  {paths.tilde(path)}{tracked}  {purpose}")
        if with_diffs:
            diffs.echo(_diff(write).split("\n"), indent="    ")


def _verb(write: Write) -> str:
    if write.before is None:
        return "create"
    if write.after is None:
        return "delete"
    return "edit"


def _diff(write: Write) -> str:
    # The text is redacted, because the lines around an edit can hold the user's keys.
    before = None if write.before is None else clean(encoding.lenient_text(write.before))
    after = None if write.after is None else clean(encoding.lenient_text(write.after))
    return diffs.unified(write.path, before, after, context=2)

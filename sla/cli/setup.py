"""`sla init` and `sla uninstall`."""

from collections.abc import Callable

import click

from sla import agents
from sla.cli import importing, profile_status, review, review_status, share
from sla.cli.common import current_location, has_terminal, pass_workspace
from sla.cli.schedule import TurningOff, TurningOn
from sla.core import config, diffs, encoding, git, transaction
from sla.core.errors import SlaError
from sla.core.screen import clean
from sla.core.transaction import Write
from sla.core.workspace import Workspace
from sla.install import doctor, enrolment, project_split
from sla.install.enrolment import Enrolment
from sla.install.plan import InstallPlan
from sla.runtime import paths
from sla.store import scopes, views
from sla.store.store import Store
from sla.sync import settings as sync_settings

Job = TurningOn | TurningOff | None

agent_option = click.option(
    "--agent", "named", multiple=True, type=click.Choice(agents.names()), help="An agent. Repeat it for more."
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Accept the plan without asking.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the diffs and change nothing.")


@click.command()
@agent_option
@click.option("--global", "is_global", is_flag=True, help="Enrol every project, present and future.")
@click.option("--learn-into", type=click.Choice(["repo", "team"]), help="Where lessons go: private, or tracked by git.")
@click.option("--separate", is_flag=True, help="Share no memory with other clones of this remote.")
@click.option("--no-review", is_flag=True, help="Switch off background review.")
@click.option("--no-schedule", is_flag=True, help="Switch off the weekly clean-up.")
@dry_run_option
@yes_option
@pass_workspace
def init(
    workspace: Workspace,
    named: tuple[str, ...],
    is_global: bool,
    learn_into: str | None,
    separate: bool,
    no_review: bool,
    no_schedule: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Give this project's agents one shared memory.

    \b
    Example:
      sla init
      sla init --agent NAME --yes
    """
    if is_global and learn_into == "team":
        raise click.UsageError("--learn-into team is chosen per project, so it does not go with --global.")
    if is_global and separate:
        raise click.UsageError("--separate is for one clone, so it does not go with --global.")
    location = current_location(workspace)
    if not is_global:
        enrolment.check_can_enrol(location)
    enrolled = location.registry.global_agents if is_global else location.project.agents if location.project else []
    picked, dropped = list(dict.fromkeys(named)), []
    if not picked:
        picked = _pick(enrolled, ask=has_terminal() and not yes)
        dropped = [agent for agent in enrolled if agent not in picked]
    switches = {"review.enabled": no_review, "schedule.enabled": no_schedule}
    settings: dict[str, config.Value] = {key: False for key, is_off in switches.items() if is_off}
    wanted = Enrolment(picked, is_global, learn_into, settings, dropped, separate)

    def heading(plan: InstallPlan) -> str:
        titles = ", ".join(agents.adapter(agent).title for agent in picked)
        return f"Enrol {'every project' if is_global else paths.tilde(plan.location.root)} for {titles}."

    def announce(plan: InstallPlan) -> None:
        location = plan.workspace.locate()
        if not is_global:
            profile_status.announce(location.registry.locate(".", for_init=True))
        review_status.announce(
            location, picked, is_on=bool(plan.workspace.settings.get("review.enabled")) and not no_review
        )

    def job_for(plan: InstallPlan) -> Job:
        is_on = plan.workspace.settings.get("schedule.enabled") and not no_schedule
        return TurningOn(plan.registry) if is_on else TurningOff(by_setting=True)

    if plan := _carry_out(
        lambda: enrolment.plan_init(location.workspace, ".", wanted), job_for, heading, dry_run, yes, announce
    ):
        _welcome(plan, wanted, ask=has_terminal() and not yes)


def _pick(enrolled: list[str], *, ask: bool) -> list[str]:
    ticked = enrolled or [name for name in agents.names() if agents.adapter(name).is_detected()]
    if ask:
        import questionary

        choices = [questionary.Choice(agents.adapter(n).title, n, checked=n in ticked) for n in agents.names()]
        ticked = questionary.checkbox(
            "Which agents should share one memory?",
            choices,
            instruction="(space ticks, enter goes on)",
            validate=lambda picked: bool(picked) or "Tick at least one agent.",
        ).unsafe_ask()
    if not ticked:
        raise SlaError(f"No agent was found on this machine. Name one with --agent: {', '.join(agents.names())}.")
    return ticked


def _carry_out(
    make: Callable[[], InstallPlan],
    job_for: Callable[[InstallPlan], Job],
    heading: Callable[[InstallPlan], str],
    dry_run: bool,
    yes: bool,
    more: Callable[[InstallPlan], None] | None = None,
) -> InstallPlan | None:
    """Show the plan, ask once, apply. Returns the plan unless it was only shown. `more` adds to what is shown."""
    plan = make()
    job = job_for(plan)

    def announce() -> None:
        if more:
            more(plan)
        if job:
            job.announce()

    if not ((plan.steps and (plan.shown or plan.changes_enrolment)) or (job and job.changes)):
        if plan.steps and not dry_run:
            with transaction.begin(plan.workspace) as txn:
                plan.apply(txn)  # Only sla's own notes were behind.
        if job and not dry_run:
            job.apply()  # So may be its notes on the environment.
        click.echo("Nothing to change.")
        announce()
        return None if dry_run else plan
    _show(plan, heading(plan), with_diffs=dry_run)
    if job:
        job.show_steps(with_diffs=dry_run)
    announce()
    if dry_run:
        click.echo("\nThis was a dry run, and nothing was written.")
        return None
    if not yes and not has_terminal():
        raise SlaError("There is no terminal to ask at, so nothing was written. Add --yes to accept this plan.")
    if not yes and not click.confirm("\nApply?", default=True):
        click.echo("Nothing was written.")
        return None
    with transaction.begin(plan.workspace) as txn:
        plan = make()  # The files may have changed while the question was open.
        plan.apply(txn)
        views.publish(txn, Store(plan.workspace.locate()))
    # Outside the lock, since a scheduler may be slow to answer.
    if job := job_for(plan):
        job.apply()
    return plan


def _show(plan: InstallPlan, heading: str, *, with_diffs: bool) -> None:
    click.secho(heading + "\n", bold=True)
    for step in plan.shown:
        write = step.write
        verb = "create" if write.before is None else "delete" if write.after is None else "edit"
        tracked = click.style(" [tracked by git]", fg="yellow") if git.is_tracked(write.path) else ""
        path = paths.tilde(
            write.path.removeprefix(plan.location.root + "/") if plan.location.can_be_project else write.path
        )
        click.echo(f"  {verb:<6}  {path}{tracked}  " + click.style(f"({step.purpose})", dim=True))
        if with_diffs:
            diffs.echo(_diff(write).split("\n"), indent="    ")


def _diff(write: Write) -> str:
    # The lines around an edit can hold the user's keys.
    before = None if write.before is None else clean(encoding.lenient_text(write.before))
    after = None if write.after is None else clean(encoding.lenient_text(write.after))
    return diffs.unified(write.path, before, after, context=2)


def _welcome(plan: InstallPlan, wanted: Enrolment, *, ask: bool) -> None:
    location = plan.workspace.locate()
    click.secho("\nYour agents now share one memory.", fg="green", bold=True)
    own = scopes.at(location)
    click.echo(f"  Persona  {paths.tilde(own[-1].persona)}")
    click.echo(f"  Index    {paths.tilde(own[-1 if wanted.is_global else 0].index)}")
    if location.project and location.remote and location.project.disowned_remote == location.remote:
        click.echo("\nWhile it has this remote, its memory is shared with no other clone and is not synced.")
    former = location.registry.former_project(location.git_dir)
    if former and former is not location.project and (advice := project_split.import_advice(former)):
        click.echo(f"\nThis is a project of its own. {advice}")
    importing.offer(plan.workspace, ask=ask)
    review.offer(location, is_global=wanted.is_global, ask=ask)
    share.offer(plan.workspace, ask=ask)
    steps = [
        f"{agents.adapter(agent).title}: {step}"
        for agent in wanted.agents
        for step in agents.adapter(agent).next_steps(plan.site(agent, by_init=not wanted.is_global))
    ]
    steps += [f"{finding.message} {finding.fix}" for finding in doctor.environment_findings(location)]
    if steps:
        click.secho("\nLeft for you", bold=True)
        click.echo("\n".join(f"  - {step}" for step in steps))
    click.secho("\nTry this first", bold=True)
    click.echo(
        '  Correct an agent: "no, we use pnpm here". Then run `sla list`, or ask another agent to add a package.'
    )
    click.echo("  `sla doctor` tests the wiring.")


@click.command()
@agent_option
@click.option("--global", "is_global", is_flag=True, help="Undo `sla init --global`. Enrolled projects stay enrolled.")
@click.option("--all", "everything", is_flag=True, help="Undo every `sla init` on this machine.")
@dry_run_option
@yes_option
@pass_workspace
def uninstall(
    workspace: Workspace, named: tuple[str, ...], is_global: bool, everything: bool, dry_run: bool, yes: bool
) -> None:
    """Remove sla from this project, and keep the memory.

    User-level wiring and the weekly clean-up go with the last enrolled project.

    \b
    Example:
      sla uninstall
    """
    current_location(workspace)

    def make() -> InstallPlan:
        return enrolment.plan_uninstall(workspace, ".", list(named), is_global=is_global, everything=everything)

    def heading(plan: InstallPlan) -> str:
        where = "this machine" if everything else "--global" if is_global else paths.tilde(plan.location.root)
        return f"Take {', '.join(named) or 'sla'} out of {where}."

    def job_for(plan: InstallPlan) -> Job:
        return None if plan.registry.has_enrolled() else TurningOff(by_setting=False)

    if not (plan := _carry_out(make, job_for, heading, dry_run, yes)):
        return
    if plan.steps:
        click.echo(f"\nDone. Your memory is kept in {paths.tilde(workspace.profile.folder)}.")
    if plan.steps and not plan.registry.has_enrolled() and sync_settings.current(workspace.profile):
        click.echo("So is the sync key, which `sla sync stop` deletes.")
    if plan.registry.global_agents and not is_global:
        click.echo("`sla init --global` still covers this project. `sla uninstall --global` ends that.")
    staying = [p for p in plan.registry.projects.values() if p.agents and p is not plan.location.project]
    if others := dict.fromkeys(
        p.name if p.belongs_to(workspace.profile) else f"the profile {p.profile}" for p in staying
    ):
        click.echo(f"User-level wiring stays for {', '.join(others)}. `sla uninstall --all` covers every project.")

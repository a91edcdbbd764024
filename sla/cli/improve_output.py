"""Prints the state and the results of a run of `sla improve`."""

from typing import Any

import click

from sla.cli.common import print_dropped
from sla.cli.proposal_dialog import line
from sla.core import diffs
from sla.core.wording import plural
from sla.runtime import paths

Json = dict[str, Any]

EXAMPLES_SHOWN = 2
DIFF_LINES_SHOWN = 16


def print_run(run: Json) -> None:
    if run["state"] == "finished":
        print_coverage(run["coverage"], "Read", run["command"])
        _print_results(run)
    elif run["state"] == "running":
        click.echo(line(f"The run {run['id']} is under way. {run['step']} `sla improve status --wait` follows it."))
    else:
        state = "has failed" if run["state"] == "failed" else f"was {run['state']}"
        advice = "starts afresh" if run["state"] == "abandoned" else "goes on where it stopped"
        click.echo(line(f"The run {run['id']} {state}. `{run['command']}` {advice}."))


def print_coverage(coverage: Json, verb: str, command: str) -> None:
    """Print what was read or would be, what was skipped, and what is left for the next run."""
    amount = f"{plural(coverage['conversations'], 'conversation')} ({coverage['characters']:,} characters)"
    click.secho(f"{verb} {amount} and {plural(coverage['files'], 'file')} of the setup.", bold=True)
    for project in coverage["projects"]:
        if project["conversations"] or project["pending"]:
            pending = f", {project['pending']:,} with more to read" if project["pending"] else ""
            click.echo(f"  {line(project['name'])}: {plural(project['conversations'], 'conversation')}{pending}")
    for project in coverage["skipped"]:
        click.echo(f"  {line(project['name'])}: skipped, since {project['reason']}")
    if coverage["pending"] or coverage["pending_files"]:
        left = f"{plural(coverage['pending'], 'conversation')} and {plural(coverage['pending_files'], 'file')}"
        # An audit marks nothing as read, so repeating it would get no further.
        click.echo(line(f"Left for the next `{command.removesuffix(' --audit')}`: {left}."))
    if coverage["days"]:
        click.echo(
            f"A first run looks back {plural(coverage['days'], 'day')}. --since or --all reads older conversations."
        )
    for error in coverage["errors"]:
        click.secho(line(f"Coverage error: {error['source']} was not read: {error['reason']}."), fg="yellow")


def _print_results(run: Json) -> None:
    for proposal in run["proposals"]:
        _print_proposal(proposal)
    click.echo()
    for proposal in run["verdicts"]:
        _print_verdict(proposal)
    for finding in run["watching"]:
        click.echo(line(f"On watch: {finding['id']} {finding['description']}"))
    for dropped in run["dropped"]:
        print_dropped(dropped["op"], dropped["reason"])
    if run["withheld"]:
        click.echo(f"Not shown to this agent: {plural(run['withheld'], 'result')} of projects that have not picked it.")
    if run["proposals"]:
        click.echo("In a proposal's project, `sla proposals` takes your decision.")
    elif not (run["withheld"] or run["errors"]):
        is_idle = not (run["calls"] or run["coverage"]["errors"])
        click.echo("Nothing is new since the last run." if is_idle else "Nothing to propose from what was read.")


def _print_verdict(proposal: Json) -> None:
    verdict = proposal["decisions"][-1]["reason"] if proposal["status"] == "closed" else "you have undone it."
    if verdict.startswith("harmed") and proposal["undo"]:
        verdict += f" `{proposal['undo']}` takes the change back."
    click.echo(line(f"Verdict on {proposal['id']} ({proposal['title']}): {verdict}"))


def _print_proposal(proposal: Json) -> None:
    rows = [("Project", paths.tilde(proposal["folder"]) or "all")]
    rows += [("Example", example) for example in _examples(proposal["evidence"])]
    rows += [
        ("Target", proposal["target"] or "none: this is advice"),
        ("Benefit", proposal["benefit"]),
        ("Verify", proposal["verify"]),
    ]
    if proposal["reason"]:
        rows.append(("Note", proposal["reason"]))
    click.echo(f"\n{click.style(proposal['id'], fg='cyan')}  {line(proposal['title'])}")
    for name, text in rows:
        click.echo(f"  {click.style(name.ljust(8), bold=True)} {line(text)}")
    lines = proposal["diff"].split("\n") if proposal["diff"] else []
    diffs.echo(lines[:DIFF_LINES_SHOWN], indent="    ")
    hidden = len(lines) - DIFF_LINES_SHOWN
    if hidden > 0:
        click.secho(f"    … and {plural(hidden, 'more line')}: `sla proposals show {proposal['id']}`", dim=True)


def _examples(evidence: list[Json]) -> list[str]:
    """The first few quotes, starting with the user's own. The last one says how many more there are."""
    ordered = sorted(evidence, key=lambda each: each["note"] != "the user")
    examples = [f'"{each["quote"]}" ({each["note"]}, {each["time"][:10]})' for each in ordered[:EXAMPLES_SHOWN]]
    if len(evidence) > EXAMPLES_SHOWN:
        examples[-1] += f" and {len(evidence) - EXAMPLES_SHOWN} more"
    return examples

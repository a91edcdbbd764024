"""Prints what a run of `sla improve` has given."""

from typing import Any

import click

from sla.cli.common import plural, print_json, tell_dropped
from sla.cli.proposal_dialog import line
from sla.core import diffs
from sla.runtime import paths

Told = dict[str, Any]

EXAMPLES_SHOWN = 2
DIFF_LINES_SHOWN = 16


def tell(told: Told, as_json: bool) -> None:
    if as_json:
        print_json(told)
    elif told["state"] == "running":
        click.echo(line(f"The run {told['id']} is under way. {told['step']} `sla improve status --wait` follows it."))
    elif told["state"] != "finished":
        is_over = told["state"] == "abandoned"
        advice = "starts afresh" if is_over else "goes on where it stopped"
        state = "has failed" if told["state"] == "failed" else f"was {told['state']}"
        click.echo(line(f"The run {told['id']} {state}. `{told['command']}` {advice}."))
    else:
        tell_coverage(told["coverage"], "Read", told["command"])
        _tell_results(told)


def tell_coverage(coverage: Told, verb: str, command: str) -> None:
    amount = f"{plural(coverage['conversations'], 'conversation')} ({coverage['characters']:,} characters)"
    click.secho(f"{verb} {amount} and {plural(coverage['files'], 'file')} of the setup.", bold=True)
    for each in coverage["projects"]:
        if each["conversations"] or each["pending"]:
            pending = f", {each['pending']:,} with more to read" * bool(each["pending"])
            click.echo(f"  {line(each['name'])}: {plural(each['conversations'], 'conversation')}{pending}")
    for each in coverage["skipped"]:
        click.echo(f"  {line(each['name'])}: skipped, since {each['reason']}")
    if coverage["pending"] or coverage["pending_files"]:
        left = f"{plural(coverage['pending'], 'conversation')} and {plural(coverage['pending_files'], 'file')}"
        # An audit marks nothing as read, so repeating it would get no further.
        click.echo(line(f"Left for the next `{command.removesuffix(' --audit')}`: {left}."))
    if coverage["days"]:
        click.echo(
            f"A first run looks back {plural(coverage['days'], 'day')}. --since or --all reads older conversations."
        )
    for each in coverage["errors"]:
        click.secho(line(f"Coverage error: {each['source']} was not read: {each['reason']}."), fg="yellow")


def _tell_results(told: Told) -> None:
    for proposal in told["proposals"]:
        _tell_proposal(proposal)
    click.echo()
    for each in told["verdicts"]:
        verdict = each["decisions"][-1]["reason"] if each["status"] == "closed" else "you have undone it."
        advice = f" `{each['undo']}` takes the change back." * (verdict.startswith("harmed") and bool(each["undo"]))
        click.echo(line(f"Verdict on {each['id']} ({each['title']}): {verdict}{advice}"))
    for each in told["watching"]:
        click.echo(line(f"On watch: {each['id']} {each['description']}"))
    for each in told["dropped"]:
        tell_dropped(each["op"], each["reason"])
    if told["withheld"]:
        click.echo(
            f"Not shown to this agent: {plural(told['withheld'], 'result')} of projects that have not picked it."
        )
    if told["proposals"]:
        click.echo("In a proposal's project, `sla proposals` takes your decision.")
    elif not (told["withheld"] or told["errors"]):
        is_idle = not (told["calls"] or told["coverage"]["errors"])
        click.echo("Nothing is new since the last run." if is_idle else "Nothing to propose from what was read.")


def _tell_proposal(proposal: Told) -> None:
    evidence = sorted(proposal["evidence"], key=lambda each: each["note"] != "the user")
    examples = [f'"{each["quote"]}" ({each["note"]}, {each["time"][:10]})' for each in evidence]
    more = f" and {len(examples) - EXAMPLES_SHOWN} more" * (len(examples) > EXAMPLES_SHOWN)
    rows = [
        ("Project", paths.tilde(proposal["folder"]) or "all"),
        *(("Example", each + more * (n == EXAMPLES_SHOWN)) for n, each in enumerate(examples[:EXAMPLES_SHOWN], 1)),
        ("Target", proposal["target"] or "none: this is advice"),
        ("Benefit", proposal["benefit"]),
        ("Verify", proposal["verify"]),
        *[("Note", proposal["reason"])] * bool(proposal["reason"]),
    ]
    click.echo(f"\n{click.style(proposal['id'], fg='cyan')}  {line(proposal['title'])}")
    for name, text in rows:
        click.echo(f"  {click.style(name.ljust(8), bold=True)} {line(text)}")
    lines = proposal["diff"].split("\n") if proposal["diff"] else []
    diffs.echo(lines[:DIFF_LINES_SHOWN], indent="    ")
    if rest := lines[DIFF_LINES_SHOWN:]:
        click.secho(f"    … and {plural(len(rest), 'more line')}: `sla proposals show {proposal['id']}`", dim=True)

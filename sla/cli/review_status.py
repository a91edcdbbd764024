"""What `sla init` and `sla status` say of the review: who does it, what it costs, how it fares."""

from collections.abc import Iterator
from typing import Any

import click

from sla.cli.common import plural
from sla.core import turns
from sla.core.projects import Location
from sla.llm.runner import CHARACTERS_PER_TOKEN
from sla.review import status
from sla.runtime import paths


def _who(reviewers: list[dict[str, Any]]) -> Iterator[str]:
    for each in reviewers:
        if "error" in each:
            yield each["error"]
        elif each["name"] == "command":
            yield "review.command answers, and its own login pays"
        else:
            yield f"{each['title']} with {each['model']}, paid by {each['login']}"


def announce(location: Location, picked: list[str], *, is_on: bool) -> None:
    """Part of the plan of `sla init`, since it spends the user's money."""
    if not is_on:
        click.echo(
            "\nBackground review is off. `sla review` runs one, and `sla config set review.enabled true` turns it on."
        )
        return
    calls, characters = (location.workspace.settings.number(f"review.daily_{key}") for key in ("calls", "characters"))
    click.secho("\nBackground review is on", bold=True)
    click.echo("  After every five turns and at a conversation's end, a model reads the redacted turns for lessons.")
    click.echo("".join(f"    {line}\n" for line in _who(status.reviewers(location, picked))), nl=False)
    click.echo("  If an agent is refused its cheap models, its usual one answers, and `sla status` says so.")
    click.echo(
        f"  It costs about 2,000 to 8,000 tokens a call, and at most {plural(calls, 'call')} "
        f"and {characters // CHARACTERS_PER_TOKEN:,} tokens a day."
    )
    click.echo("  `sla status` shows what it has spent, and `sla init --no-review` turns it off.")


def status_lines(report: dict[str, Any]) -> list[str]:
    state = "running now" if report["running"] else "on" if report["enabled"] else "off in the background"
    lines = [f"{state}; {plural(report['waiting'], 'turn')} waiting", *_who(report["reviewers"])]
    if report["set_aside"]:
        lines.append(f"{plural(report['set_aside'], 'turn')} set aside after failures: `sla review` tries again")
    if report["dropped"]:
        lines.append(f"{plural(report['dropped'], 'turn')} dropped unread, because over {turns.MAX_WAITING:,} waited")
    success, error = report["last_success"], report["last_error"]
    if success:
        lines.append(f"last success: {success['time']}, {plural(success['turns'], 'turn')}, paid by {success['login']}")
    else:
        lines.append("last success: none yet")
    if error:
        lines.append(f"last error: {error['time']}, {error['message']}")
    for each in report["reviewers"]:
        if each.get("backing_off_until"):
            lines.append(f"{each['title']} is left alone until {each['backing_off_until']}: `sla review` tries now")
    about = "about " * bool(success and success.get("estimated"))
    spent = [
        f"{label} {plural(each['calls'], 'call')} and {about}{each['tokens_in'] + each['tokens_out']:,} tokens"
        for label, each in (("today", report["today"]), ("in 30 days", report["last_30_days"]))
    ]
    lines.append(f"spent: {'; '.join(spent)}" + "; today's cap is reached" * report["cap_reached"])
    return lines + [f"log: {paths.tilde(report['log'])}"] * bool(success or error)

"""`sla report`."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

import click

from sla.cli.common import current_location, json_option, print_json, warn
from sla.core import git
from sla.core.errors import SlaError
from sla.report import terminal
from sla.report.figures import Figures
from sla.report.log import Log
from sla.review import runs
from sla.runtime import files, paths

# What `--html` means with no path. No file can have this name.
_USUAL_PLACE = "\0"


@click.command()
@click.option(
    "--html",
    metavar="[PATH]",
    is_flag=False,
    flag_value=_USUAL_PLACE,
    help="Write one page with charts and every fact, by default below ~/.sla/reports.",
)
@click.option("--all", "all_projects", is_flag=True, help="Cover every project.")
@json_option
def report(html: str | None, all_projects: bool, as_json: bool) -> None:
    """Show how often you repeat a correction, what was learned, and what it costs.

    Outside a project it covers all of them.

    \b
    Example:
      sla report --html
    """
    here = current_location()
    project = here.project if here.can_be_project and not all_projects else None
    others = () if project else filter(None, map(here.registry.location_of, here.registry.projects))
    figures = Figures(_current_log(), [here, *others], project.id if project else "").to_json()
    if html is not None:
        from sla.report import page

        name = f"{project.name}-{project.id}" if project else "all"
        path = paths.home("reports", f"{name}.html") if html == _USUAL_PLACE else os.path.abspath(html)
        if html != _USUAL_PLACE:
            _check_is_free(html)
        page.write(figures, path)
        figures["page"] = path
    if as_json:
        print_json(figures)
    elif html is not None:
        click.echo(f"Wrote {paths.tilde(path)}\nIt quotes you, so read it before you share it: {Path(path).as_uri()}")
    else:
        click.echo(terminal.render(figures))


def _check_is_free(path: str) -> None:
    """A slip of the hand must not put the user's quotes over a source file."""
    if path.endswith(("/", os.sep)) or os.path.isdir(path):
        raise SlaError(
            f"{path} is not a file but a folder. Name the page itself, such as {os.path.join(path, 'report.html')}."
        )
    is_precious = not path.endswith(".html") or git.is_tracked(os.path.abspath(path))
    if (
        os.path.isfile(path)
        and is_precious
        and (text := files.read_text(path))
        and "<code>sla report</code>" not in text
    ):
        raise SlaError(f"{path} is there already and is no report of sla's, so it was left. Name another file.")


def _current_log() -> Log:
    """Uses of skills, and some scripted runs, show only in the transcripts."""
    if not os.path.isdir(paths.home()):
        return Log()
    with runs.indexed(lambda message: None) as history:
        log = Log()
        with suppress(SlaError, sqlite3.Error):
            if history:
                log.note_scripted(history)
    for path in log.unreadable:
        warn(f"{paths.tilde(path)} is damaged, so its month is left out. Restore or delete it.")
    return log

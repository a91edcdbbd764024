"""`sla import`, and the offer of it that ends `sla init`."""

import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import asdict

import click

from sla import agents, formats
from sla.cli.common import has_terminal, json_option, pass_workspace, plural, print_json, reading, writing
from sla.core import feeds
from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.formats import Item
from sla.learn import native, remember
from sla.learn.importing import Import, ImportResult
from sla.runtime import paths
from sla.store import scopes
from sla.store.facts import shorten
from sla.store.store import Store

PREVIEW_LINES = 15


def _read(path: str, *, nested: bool = True) -> list[Item]:
    """`nested` also finds the instruction files of subfolders, which means walking the whole project."""
    names = [name for agent in agents.names() for name in agents.adapter(agent).instruction_names]
    names += [f"**/{name}" for name in names if nested and name.endswith(".md") and "/" not in name]
    return list(native.without_unsaid(formats.read(path, names)))


def _plan(store: Store, path: str, items: list[Item], scope: str | None, *, progress: bool = False) -> Import:
    job = Import(store, paths.tilde(os.path.abspath(path)), scope)
    if progress and sys.stderr.isatty():
        with click.progressbar(
            items, label="Importing", file=sys.stderr, update_min_steps=1 + len(items) // 100
        ) as bar:
            job.add_all(bar)
    else:
        job.add_all(_counted(items) if progress else items)
    return job


def _counted(items: list[Item]) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        yield item
        if done % 1000 == 0:
            click.echo(f"Importing: {done:,} of {len(items):,}", err=True)


def _apply(workspace: Workspace, path: str, items: list[Item], scope: str | None) -> ImportResult:
    with writing(workspace) as (txn, store):
        remember.registered(txn, store.location)
        store.refresh()
        job = _plan(store, path, items, scope, progress=True)
        remember.commit(txn, store, job.change)
    return job.report


def _amount(report: ImportResult) -> str:
    others = [(len(report.persona), "persona paragraph"), (len(report.skills), "skill")]
    return ", ".join([plural(len(report.facts), "fact"), *(plural(count, noun) for count, noun in others if count)])


def _preview(report: ImportResult, limit: int | None) -> None:
    lines = [
        f"{fact['scope']:<10}  " + f"{fact['title']}: " * bool(fact["title"]) + fact["text"] for fact in report.facts
    ]
    lines += [f"{'persona':<10}  {text}" for text in report.persona] + [
        f"{'skill':<10}  {name}" for name in report.skills
    ]
    for line in lines[:limit]:
        click.echo(f"  {line[:12]}{shorten(line[12:], 96)}")
    if limit and len(lines) > limit:
        click.echo(f"  and {len(lines) - limit:,} more (--dry-run lists them all)")


def _summarise(report: ImportResult, verb: str) -> None:
    for skipped in report.skipped:
        click.echo(f"Skipped {paths.tilde(skipped.path)}: {skipped.reason}")
    if report.redacted:
        click.echo(f"Secrets were redacted in {plural(report.redacted, 'passage')}.")
    known = f" {report.already_known:,} more were already known." * bool(report.already_known)
    click.echo(f"{verb} {_amount(report)}.{known}")


@click.command("import")
@click.argument("path")
@click.option("--scope", type=click.Choice(scopes.NAMES), help="By default repo, or everywhere for what is about you.")
@click.option("--dry-run", is_flag=True, help="List what would be imported, and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Skip the preview at a terminal.")
@json_option
@pass_workspace
def import_path(workspace: Workspace, path: str, scope: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Import another tool's memory, rules or instruction file.

    The source is not changed, and `sla undo` takes the whole import back.

    \b
    Example:
      sla import AGENTS.md
      sla import ~/.hermes
    """
    store = reading(workspace, quiet=True)
    if not store.location.agents and scope != "everywhere":
        raise SlaError("This project is not enrolled. Run `sla init` here first, or add --scope everywhere.")
    store.location.register()
    store.refresh()
    items, asks = _read(path), has_terminal() and not (yes or as_json or dry_run)
    report = _plan(store, path, items, scope).report if dry_run or asks else ImportResult()
    if not as_json:
        _preview(report, None if dry_run else PREVIEW_LINES)
    if asks and report.additions and not click.confirm(f"Import {_amount(report)}?", default=True):
        click.echo("Nothing was imported.")
        return
    report = report if dry_run else _apply(store.workspace, path, items, scope)
    if as_json:
        print_json(asdict(report))
    else:
        _summarise(report, "Would import" if dry_run else "Imported")


def _sources(store: Store) -> dict[str, str | None]:
    """Where memory may be waiting, each with the scope that it belongs in."""
    location = store.location
    here = [location.root] * bool(location.project and location.project.agents)
    here += [feed["path"] for _, _, feed in feeds.of(location) if feed["kind"] == "notes"]
    personal = [str(path) for agent in agents.names() for path in agents.adapter(agent).personal_files()]
    personal += formats.usual_homes()
    return {**dict.fromkeys(here), **dict.fromkeys(personal, "everywhere")}


def offer(workspace: Workspace, *, ask: bool) -> None:
    store, found = reading(workspace, quiet=True), []
    for path, scope in _sources(store).items():
        try:
            items = _read(path, nested=False) if os.path.exists(path) else []
        except (SlaError, OSError):
            continue
        if items and (report := _plan(store, path, items, scope).report).additions:
            found.append((path, items, scope, report))
    if found:
        click.secho("\nFound to import", bold=True)
    for path, items, scope, report in found:
        label = "this project's instruction files" if path == store.location.root else paths.tilde(path)
        if ask and click.confirm(f"  Import {_amount(report)} from {label}?", default=False):
            _summarise(_apply(workspace, path, items, scope), "  Imported")
        else:
            command = shlex.join(["sla", "import", path, *(["--scope", scope] if scope else [])])
            click.echo(f"  {_amount(report)} in {label}: {command}")

"""`sla config`."""

import click

from sla.cli.common import json_option, pass_workspace, print_json
from sla.core import config as settings
from sla.core import transaction
from sla.core.workspace import Workspace
from sla.install.schedule import when


def _format(value: settings.Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
@pass_workspace
def config(workspace: Workspace, context: click.Context, as_json: bool) -> None:
    """List, read or change the settings.

    \b
    Example:
      sla config
      sla config set allow.team true
    """
    if context.invoked_subcommand:
        return
    values = {key: workspace.settings.get(key) for key in settings.SETTINGS}
    if as_json:
        print_json(values)
        return
    for key, value in values.items():
        click.echo(f"{key} = {_format(value)}\n" + click.style(f"    {settings.SETTINGS[key].meaning}", dim=True))


@config.command()
@click.argument("key")
@json_option
@pass_workspace
def get(workspace: Workspace, key: str, as_json: bool) -> None:
    """Print a setting.

    \b
    Example:
      sla config get allow.team
    """
    value = workspace.settings.get(key)
    if as_json:
        print_json(value)
    else:
        click.echo(_format(value))


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
@pass_workspace
def set_value(workspace: Workspace, key: str, value: str) -> None:
    """Change a setting.

    \b
    Example:
      sla config set allow.team true
    """
    parsed = settings.parse(key, value)
    if key == "schedule.when":
        when.parse(value)
    with transaction.begin(workspace) as txn:
        txn.commit([settings.updated({key: parsed})])
    click.echo(f"{key} = {_format(parsed)}")
    if key.startswith("schedule."):
        click.echo(f"Run `sla schedule {'on' if parsed else 'off'}` to apply it.", err=True)

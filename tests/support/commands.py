"""Every command, as the parser has it."""

import click

from sla.cli import sla


def walk(context=None):
    """The context of each command below this one. Its `command_path` is what a person types."""
    context = context or root()
    for name in context.command.list_commands(context) if isinstance(context.command, click.Group) else ():
        below = enter(context, name)
        yield below
        yield from walk(below)


def root():
    return click.Context(sla, info_name="sla", **sla.context_settings)


def enter(parent, name):
    command = parent.command.get_command(parent, name)
    return click.Context(command, parent, name, **command.context_settings)

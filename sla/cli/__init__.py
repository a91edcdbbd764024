"""The `sla` command: parse, call, print. Each group of commands is a module, imported only when it is used."""

import importlib
import io
import os
import sys
import traceback
from typing import NoReturn

import click

from sla import __version__
from sla.cli import streams
from sla.core import error_log, version
from sla.core.errors import SlaError

MODULES = {
    "setup": ("init", "uninstall"),
    "health": ("status", "doctor"),
    "remember": ("remember", "pause", "resume"),
    "proposals": ("proposals",),
    "inbox": ("inbox",),
    "queries": ("list", "recall", "show", "context"),
    "search": ("search",),
    "edit": ("edit", "forget", "restore", "pin", "weaken"),
    "skills": ("skill",),
    "guards": ("guard", "check"),
    "importing": ("import",),
    "keeper": ("keeper",),
    "report": ("report",),
    "ledger": ("ledger",),
    "review": ("review",),
    "improve": ("improve",),
    "share": ("share",),
    "profiles": ("profile",),
    "sync": ("sync",),
    "history": ("log", "undo"),
    "schedule": ("schedule",),
    "settings": ("config",),
    "completion": ("completion",),
    "background": ("drain", "review-due", "run-hook"),
}
# The order of `sla --help` and of the reference. A command that is named nowhere goes under the last heading.
SECTIONS = {
    "Start here": ("init", "list", "proposals", "status", "undo"),
    "Facts": ("remember", "recall", "show", "edit", "forget", "restore", "pin", "weaken", "import", "context", "log"),
    "Learning": ("review", "search", "improve", "keeper", "inbox", "report", "pause", "resume"),
    "Skills and guards": ("skill", "ledger", "guard", "check"),
    "Teams and machines": ("share", "sync", "profile"),
    "Setup and the rest": ("doctor", "config", "schedule", "completion", "uninstall"),
}
# One reads no store and runs as every shell starts. The other may be told which store is meant, and then checks that.
_UNCHECKED = ("completion", "schedule")


def _asks_for_help(ctx: click.Context, command: click.Command, args: list[str]) -> bool:
    """To a command that takes free text, `-h` is such text. After an option, either word may be its value."""
    if isinstance(command, click.Group) and args and args[0] in command.commands:
        return _asks_for_help(ctx, command.commands[args[0]], args[1:])
    names = command.context_settings.get("help_option_names", ctx.help_option_names)
    return bool(args) and args[-1] in names and not any(each.startswith("-") for each in args[-2:-1])


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in MODULES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in MODULES.items():
            if cmd_name in names:
                commands = vars(importlib.import_module(f"sla.cli.{module}")).values()
                found = next(each for each in commands if isinstance(each, click.Command) and each.name == cmd_name)
                if ctx.resilient_parsing:
                    from sla.cli.completion import add_suggestions

                    add_suggestions(found, cmd_name)
                return found
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            name, command, rest = super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            # Click would look for near misses among the commands that were added to the group, and none is.
            names = [name for commands in self.sections(ctx).values() for name in commands]
            raise click.NoSuchCommand(error.command_name, possibilities=names, ctx=ctx) from None
        if command and not (ctx.resilient_parsing or name in _UNCHECKED or _asks_for_help(ctx, command, rest)):
            version.check()
        return name, command, rest

    def sections(self, ctx: click.Context) -> dict[str, dict[str, click.Command]]:
        """The commands that are not hidden, by heading and name."""
        found = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        left = {name: command for name, command in found.items() if command and not command.hidden}
        sections = {title: {n: left.pop(n) for n in names if n in left} for title, names in SECTIONS.items()}
        sections[list(SECTIONS)[-1]] |= left
        return sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = self.sections(ctx)
        width = max(len(name) for commands in sections.values() for name in commands)
        for title, commands in sections.items():
            with formatter.section(title):
                formatter.write_dl([(n.ljust(width), each.get_short_help_str(200)) for n, each in commands.items()])
        click.Command.format_options(self, ctx, formatter)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="`sla COMMAND --help` explains a command, with an example.",
)
@click.version_option(__version__, "--version", "-V", prog_name="sla", message="%(prog)s %(version)s")
def sla() -> None:
    """One memory for all your coding agents: never teach the same lesson twice.

    \b
    Example:
      sla init
    """


def _fail(message: str) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    sys.exit(1)


def main() -> None:
    """The one error boundary."""
    streams.use_utf8()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe's reader is a model or a script, which expects UTF-8 whatever the locale.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        sla(prog_name="sla", windows_expand_args=False, color=False if os.environ.get("NO_COLOR") else None)
    except SlaError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename or 'A file or folder'} cannot be used: {error.strerror or error}.")
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        detail = f"{type(error).__name__}: {error} ({os.path.basename(where.filename)}:{where.lineno})"
        error_log.record(f"sla {__version__}", detail)
        _fail(f"This is a bug in sla, so please report it: {detail}")

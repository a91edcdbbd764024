"""The `sla` command: parse, call, print. Each group of commands is a module, imported only when it is used."""

import importlib
import io
import os
import sys
import traceback
from typing import NoReturn

import click

from sla import __version__
from sla.core import faults
from sla.core.errors import SlaError

MODULES = {
    "setup": ("init", "uninstall"),
    "health": ("status", "doctor"),
    "saving": ("remember", "pause", "resume"),
    "proposals": ("proposals",),
    "inbox": ("inbox",),
    "reading": ("list", "recall", "show", "context"),
    "searching": ("search",),
    "curating": ("edit", "forget", "restore", "pin", "weaken"),
    "skills": ("skill",),
    "guards": ("guard", "check"),
    "importing": ("import",),
    "keeper": ("keeper",),
    "report": ("report",),
    "ledger": ("ledger",),
    "reviewing": ("review",),
    "improve": ("improve",),
    "sharing": ("share",),
    "profiles": ("profile",),
    "sync": ("sync",),
    "history": ("log", "undo"),
    "schedule": ("schedule",),
    "settings": ("config",),
    "background": ("drain", "review-due"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in MODULES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in MODULES.items():
            if cmd_name in names:
                commands = vars(importlib.import_module(f"sla.cli.{module}")).values()
                return next(each for each in commands if isinstance(each, click.Command) and each.name == cmd_name)
        return None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="sla")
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
        faults.record(f"sla {__version__}", detail)
        _fail(f"This is a bug in sla, so please report it: {detail}")

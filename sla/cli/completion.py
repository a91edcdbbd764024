"""`sla completion`, and what Tab offers for arguments. Commands, options and choices come from the parser itself."""

from collections.abc import Callable
from contextlib import suppress

import click
from click.shell_completion import CompletionItem, get_completion_class

from sla.core import config, version
from sla.core.errors import SlaError
from sla.core.screen import clean_line
from sla.core.workspace import Workspace
from sla.proposals import storage
from sla.skills import catalog
from sla.store.facts import shorten
from sla.store.store import Store

SHELLS = ("bash", "zsh", "fish", "powershell")
MAX_SUGGESTIONS = 200


@click.command()
@click.argument("shell", type=click.Choice(SHELLS))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands, options and ids.

    Put your shell's line in its start-up file. Bash must be 4.4 or newer, and zsh must have run compinit.

    \b
    Example:
      eval "$(sla completion bash)"                                # ~/.bashrc
      eval "$(sla completion zsh)"                                 # ~/.zshrc
      sla completion fish | source                                 # ~/.config/fish/config.fish
      sla completion powershell | Out-String | Invoke-Expression   # $PROFILE
    """
    hooks = get_completion_class(shell)
    assert hooks
    click.echo(hooks(context.find_root().command, {}, "sla", "_SLA_COMPLETE").source().encode())


class _Suggested(click.ParamType[str]):
    """Any text. `offers` gives the likely values, each with a description."""

    name = "text"

    def __init__(self, offers: Callable[[], dict[str, str]]) -> None:
        self._offers = offers

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        # An error would land in the middle of the line that is being typed.
        with suppress(SlaError, OSError):
            version.check()
            found = [(value, text) for value, text in self._offers().items() if _fits(value, incomplete)]
            return [
                CompletionItem(value, help=shorten(clean_line(text), 70)) for value, text in found[:MAX_SUGGESTIONS]
            ]
        return []


def _fits(value: str, incomplete: str) -> bool:
    """A team's ids and names come from other people, and some shells insert a suggestion without quoting it."""
    return value.startswith(incomplete) and value[:1].isalnum() and all(c.isalnum() or c in "._-" for c in value)


def _facts(*, archived: bool = False) -> dict[str, str]:
    return {fact.id: fact.text for fact in Store(Workspace().location).facts(archived=archived)}


_FACTS = _Suggested(_facts)
_PROPOSALS = _Suggested(lambda: {each.id: each.title for each in storage.at(Workspace().location)})
_SKILLS = _Suggested(lambda: {each.name: each.description for each in catalog.everything(Workspace().location)})
_SETTINGS = _Suggested(lambda: {key: setting.meaning for key, setting in config.SETTINGS.items()})
# What the first argument of each command is.
ARGUMENTS: dict[str, click.ParamType[object]] = {
    **dict.fromkeys(("show", "edit", "forget", "pin", "weaken", "share"), _FACTS),
    **dict.fromkeys(("guard add", "guard approve", "guard lift", "guard remove"), _FACTS),
    **dict.fromkeys((f"proposals {verb}" for verb in ("show", "accept", "reject", "defer", "edit")), _PROPOSALS),
    **dict.fromkeys(("skill show", "skill approve", "skill archive"), _SKILLS),
    **dict.fromkeys(("config get", "config set"), _SETTINGS),
    **dict.fromkeys(("import", "inbox add"), click.Path()),
    "restore": _Suggested(lambda: _facts(archived=True)),
    "skill restore": _Suggested(
        lambda: {each.name: each.description for each in catalog.archived(Workspace().location)}
    ),
}


def add_suggestions(command: click.Command, path: str) -> None:
    """Called only while completing, so that no command imports any of this to run."""
    first = next((param for param in command.params if isinstance(param, click.Argument)), None)
    if first and path in ARGUMENTS:
        first.type = ARGUMENTS[path]
    for name, below in command.commands.items() if isinstance(command, click.Group) else ():
        add_suggestions(below, f"{path} {name}")

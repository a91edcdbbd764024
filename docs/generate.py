"""Writes the references from the code: `.tools/venv/bin/python docs/generate.py`."""

import inspect
import json
import re
from pathlib import Path
from typing import get_args

import click

from sla import agents
from sla.agents import capabilities
from sla.agents.declarations import Capability
from sla.cli.command_list import SECTIONS
from sla.core.config import SETTINGS
from tests.support.commands import enter, root, walk

DOCS = Path(__file__).parent
NOTE = "<!-- Written by docs/generate.py. Change the code, then run that. -->"


def commands() -> str:
    top = root()
    parts = [
        NOTE,
        "# Commands",
        "`sla COMMAND --help` prints the same text, and `sla --version` the version. An error goes to stderr, with "
        "exit code 1, or 2 for wrong usage. Without a terminal nothing prompts. `NO_COLOR=1` turns colours off.",
        _table(["For", "Commands"], [[title, ", ".join(map(_link, names))] for title, names in SECTIONS.items()]),
    ]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        for first in (enter(top, name) for name in names):
            parts += [part for each in [first, *walk(first)] if not each.command.hidden for part in _command(each)]
    return "\n\n".join(parts) + "\n"


def _link(name: str) -> str:
    return f"[{name}](#sla-{name})"


def _command(context: click.Context) -> list[str]:
    command, path = context.command, context.command_path
    usage = " ".join([path, *command.collect_usage_pieces(context)])
    parts = [f"{'#' * (1 + len(path.split()))} {path}", f"`{usage}`"]
    parts += map(_paragraph, inspect.cleandoc(command.help or "").split("\n\n"))
    records = [param.get_help_record(context) for param in command.params if isinstance(param, click.Option)]
    if rows := [[f"`{spelling}`", _prose(meaning)] for spelling, meaning in filter(None, records)]:
        parts.append(_table(["Option", "Effect"], rows))
    return parts


def _paragraph(text: str) -> str:
    """Click keeps the lines of a paragraph that starts with a backspace."""
    if not text.startswith("\b"):
        return _prose(text)
    lines = text.removeprefix("\b\n")
    is_example = lines.startswith("Example:")
    return f"```{'sh' * is_example}\n{inspect.cleandoc(lines.removeprefix('Example:')) if is_example else lines}\n```"


def _prose(text: str) -> str:
    """Outside backticks, help is plain text, in which `<repo>` is no tag and `**` no emphasis."""
    pieces = " ".join(text.split()).split("`")
    return "`".join(p if n % 2 else p.replace("<", r"\<").replace("*", r"\*") for n, p in enumerate(pieces))


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def settings() -> str:
    parts = [
        NOTE,
        "# Settings",
        "Settings live in `~/.sla/config.toml`, and a project cannot set them. `sla config` lists them, and "
        "`sla config set review.timeout 300` changes one and keeps your comments. In the file, that is:",
        "```toml\n[review]\ntimeout = 300\n```",
    ]
    tables: dict[str, list[list[str]]] = {}
    for key, setting in SETTINGS.items():
        default = "unset" if setting.default == "" else f"`{json.dumps(setting.default)}`"
        tables.setdefault(key.partition(".")[0], []).append(
            [f"`{key}`", default, setting.kind, _prose(setting.meaning)]
        )
    for name, rows in tables.items():
        parts += [f"## {name}", _table(["Key", "Default", "Takes", "Meaning"], rows)]
    return "\n\n".join(parts) + "\n"


def agents_table(pages: str) -> str:
    rows = []
    for name in agents.names():
        adapter, works, qualifiers = agents.adapter(name), capabilities.of(name), capabilities.qualifiers(name)
        cells = [f"✓ {qualifiers.get(each, '')}".strip() if works[each] else "no" for each in get_args(Capability)]
        rows.append([f"[{adapter.title}]({pages}/{name}.md)", *cells, adapter.tested_with or "**no**"])
    return _table(["Agent", *map(str.capitalize, get_args(Capability)), "Run for real"], rows)


def _with_agents(page: str, pages: str) -> str:
    """A page that is written by hand, apart from the table between its marks."""
    before, _, after = re.split(r"(?s)(?<=<!-- agents -->)(.*)(?=<!-- /agents -->)", (DOCS / page).read_text("utf-8"))
    return f"{before}\n\n{agents_table(pages)}\n\n{after}"


PAGES = {
    "commands.md": commands,
    "settings.md": settings,
    "agents.md": lambda: _with_agents("agents.md", "agents"),
    "../README.md": lambda: _with_agents("../README.md", "docs/agents"),
}

if __name__ == "__main__":
    for name, render in PAGES.items():
        (DOCS / name).write_bytes(render().encode())

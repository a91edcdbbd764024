"""OpenCode's setup files (https://opencode.ai/docs/config)."""

import re
from pathlib import Path

from sla.agents.calls import read_config
from sla.agents.inventory import Files

from .install import folder

_COMMANDS = tuple(f"{name}/**/*.md" for name in ("commands", "command", "agents", "agent", "modes", "mode"))
_SETTINGS = ("opencode.json", "opencode.jsonc")


def _in(config: Path) -> list[Files]:
    return [Files("command", config, _COMMANDS), Files("settings", config, _SETTINGS)]


def user() -> list[Files]:
    return [
        Files("instructions", folder(), ("AGENTS.md",)),
        *_in(folder()),
        Files("settings", folder(), ("config.json",)),
    ]


def project(root: Path) -> list[Files]:
    instructions = Files("instructions", root, ("AGENTS.md", "CLAUDE.md", *_listed(root)))
    return [instructions, Files("settings", root, _SETTINGS), *_in(root / ".opencode")]


def _listed(root: Path) -> list[str]:
    """Return the Markdown files that the project's config adds. It may be a stranger's, so they must lie inside."""
    entries: list[object] = []
    for location in (root, root / ".opencode"):
        for name in _SETTINGS:
            listed = read_config(location / name, "jsonc").get("instructions")
            if isinstance(listed, list):
                entries += listed
    names = [entry.removeprefix("./") for entry in entries[:100] if isinstance(entry, str)]
    return [name for name in names if re.fullmatch(r"[\w.*][\w.*/ -]{0,200}\.mdc?", name) and ".." not in name]

"""OpenCode's setup: https://opencode.ai/docs/config"""

from pathlib import Path

from sla.agents.inventory import Files

from .wiring import folder

_COMMANDS = ("commands/**/*.md", "command/**/*.md", "agents/**/*.md", "agent/**/*.md")
_SETTINGS = ("opencode.json", "opencode.jsonc")


def _in(config: Path) -> list[Files]:
    return [Files("command", config, _COMMANDS), Files("settings", config, _SETTINGS)]


def user() -> list[Files]:
    return [Files("instructions", folder(), ("AGENTS.md",)), *_in(folder())]


def project(root: Path) -> list[Files]:
    return [Files("instructions", root, ("AGENTS.md",)), Files("settings", root, _SETTINGS), *_in(root / ".opencode")]

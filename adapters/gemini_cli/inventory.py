"""Gemini CLI's setup files (https://geminicli.com/docs/reference/configuration)."""

from pathlib import Path

from sla.agents.inventory import Files

from .install import folder

_COMMANDS = ("commands/**/*.toml", "agents/*.md")


def user() -> list[Files]:
    return [
        Files("instructions", folder(), ("GEMINI.md",)),
        Files("command", folder(), _COMMANDS),
        Files("settings", folder(), ("settings.json", "policies/*.toml")),
    ]


def project(root: Path) -> list[Files]:
    return [
        Files("instructions", root, ("GEMINI.md",)),
        Files("command", root / ".gemini", _COMMANDS),
        Files("settings", root, (".gemini/settings.json", ".geminiignore")),
    ]

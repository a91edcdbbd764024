"""Cursor's setup files (https://cursor.com/docs/rules). User-level rules are in the account, and not in a file."""

from pathlib import Path

from sla.agents.inventory import Files

from .install import folder

_COMMANDS = ("commands/**/*.md", "agents/*.md")


def user() -> list[Files]:
    return [
        Files("command", folder(), _COMMANDS),
        Files("settings", folder(), ("hooks.json", "permissions.json", "cli-config.json", "sandbox.json", "mcp.json")),
    ]


def project(root: Path) -> list[Files]:
    return [
        Files("instructions", root, ("AGENTS.md", "CLAUDE.md", ".cursorrules")),
        Files("rule", root / ".cursor", ("rules/**/*.mdc",)),
        Files("command", root / ".cursor", _COMMANDS),
        Files("settings", root / ".cursor", ("hooks.json", "cli.json", "sandbox.json", "mcp.json")),
    ]

"""Claude Code's setup files (https://code.claude.com/docs/en/settings)."""

from pathlib import Path

from sla.agents.inventory import Files

from .install import folder


def _in(config: Path) -> list[Files]:
    return [
        Files("instructions", config, ("CLAUDE.md",)),
        Files("rule", config, ("rules/**/*.md", "output-styles/*.md")),
        Files("command", config, ("commands/**/*.md", "agents/**/*.md")),
        Files("settings", config, ("settings.json", "settings.local.json")),
    ]


def user() -> list[Files]:
    return _in(folder())


def project(root: Path) -> list[Files]:
    return [
        Files("instructions", root, ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")),
        *_in(root / ".claude"),
        Files("settings", root, (".mcp.json",)),
    ]

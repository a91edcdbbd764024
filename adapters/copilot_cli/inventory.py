"""Copilot CLI's setup files (`copilot help config`). `config.json` is left out, since it may hold the login."""

from pathlib import Path

from sla.agents.inventory import Files

from .install import folder


def _in(config: Path) -> list[Files]:
    return [
        Files("instructions", config, ("copilot-instructions.md",)),
        Files("rule", config, ("instructions/**/*.instructions.md",)),
        Files("command", config, ("agents/*.md",)),
        Files("settings", config, ("hooks/*.json",)),
    ]


def user() -> list[Files]:
    return [*_in(folder()), Files("settings", folder(), ("settings.json", "mcp-config.json"))]


def project(root: Path) -> list[Files]:
    return [
        Files("instructions", root, ("AGENTS.md", "CLAUDE.md", "GEMINI.md")),
        *_in(root / ".github"),
        Files("settings", root / ".github", ("copilot/settings.json", "copilot/settings.local.json", "mcp.json")),
        Files("settings", root, (".mcp.json",)),
    ]

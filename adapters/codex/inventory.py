"""Codex's setup files (https://developers.openai.com/codex/config-basic)."""

from pathlib import Path

from sla.agents.inventory import Files

from .install import folder

_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md")
# Its "rules" say which commands may run, and a subagent's file is a layer of its config, so both are settings.
_SETTINGS = ("config.toml", "hooks.json", "rules/*.rules", "agents/*.toml")


def user() -> list[Files]:
    return [
        Files("instructions", folder(), _INSTRUCTIONS),
        Files("settings", folder(), _SETTINGS),
    ]


def project(root: Path) -> list[Files]:
    return [Files("instructions", root, _INSTRUCTIONS), Files("settings", root / ".codex", _SETTINGS)]

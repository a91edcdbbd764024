"""Aider's setup files (https://aider.chat/docs/config.html). `install.py` reports the files that `read:` names."""

from pathlib import Path

from sla.agents.inventory import Files

from .install import CONFIG

_SETTINGS = (CONFIG, ".aider.model.settings.yml")


def user() -> list[Files]:
    return [Files("settings", Path.home(), _SETTINGS)]


def project(root: Path) -> list[Files]:
    return [Files("instructions", root, ("CONVENTIONS.md",)), Files("settings", root, (*_SETTINGS, ".aiderignore"))]

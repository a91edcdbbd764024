"""OpenCode's setup: https://opencode.ai/docs/config"""

import re
from contextlib import suppress
from pathlib import Path

from sla.agents.inventory import Files
from sla.agents.splice import formats
from sla.core.errors import SlaError
from sla.runtime import files

from .install import folder

_COMMANDS = tuple(f"{name}{s}/**/*.md" for name in ("command", "agent", "mode") for s in ("s", ""))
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
    """The Markdown files that the project's config adds. It may be a stranger's, so none outside the project."""
    found: list[object] = []
    for path in filter(Path.is_file, (at / name for at in (root, root / ".opencode") for name in _SETTINGS)):
        with suppress(SlaError, OSError):  # It is reported when it is read as settings.
            listed = formats.parse(files.read_text(str(path)), "jsonc").get("instructions")
            found += listed if isinstance(listed, list) else []
    names = (each.removeprefix("./") for each in found[:100] if isinstance(each, str))
    return [each for each in names if re.fullmatch(r"[\w.*][\w.*/ -]{0,200}\.mdc?", each) and ".." not in each]

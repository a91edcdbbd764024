"""Works out which of a project's instruction files Codex loads, and how much of each.

https://developers.openai.com/codex/guides/agents-md
"""

import os
from typing import Any

from sla.core.projects import Location
from sla.runtime import agent_files, files
from sla.runtime.protocol import table

NAMES = ("AGENTS.override.md", "AGENTS.md")
MAX_BYTES = 32_768


def loaded(location: Location, folder: str) -> list[tuple[str, int]]:
    """Return one file from each folder down to this one, with what is left for it of Codex's budget in bytes."""
    folders = agent_files.folders_down_to(location.root, folder) if location.git_dir else [folder]
    settings = _settings(location, folders)
    if _trust(settings, location, folder) == "untrusted":
        return []
    room = settings.get("project_doc_max_bytes")
    if not isinstance(room, int):
        room = MAX_BYTES
    names = list(NAMES)
    fallbacks = settings.get("project_doc_fallback_filenames")
    if isinstance(fallbacks, list):
        names += [name for name in fallbacks if isinstance(name, str) and name == os.path.basename(name)]
    found = []
    for each in folders:
        candidates = agent_files.existing([each], *names)
        if candidates:
            found.append((candidates[0], max(room, 0)))
            room -= os.path.getsize(candidates[0])
    return found


def _settings(location: Location, folders: list[str]) -> dict[str, Any]:
    """Return the user's settings, overridden by those of a trusted project. The deepest folder's config wins."""
    configs = [os.path.join(agent_files.env_path("CODEX_HOME", ".codex"), "config.toml")]
    configs += agent_files.existing(folders, ".codex/config.toml")
    texts = [(files.read(path) or b"").decode("utf-8", "replace") for path in configs]
    # The TOML parser is slow to import, and few configs have any of these settings.
    if not any("project_doc_" in text or "untrusted" in text for text in texts):
        return {}
    settings = _parsed(texts[0])
    if _trust(settings, location, folders[-1]) == "trusted":
        for text in texts[1:]:
            settings |= {key: value for key, value in _parsed(text).items() if key.startswith("project_doc_")}
    return settings


def _parsed(text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}  # Codex refuses to start with such a config, and reports it itself.


def _trust(settings: dict[str, Any], location: Location, folder: str) -> str:
    """Return Codex's trust level for the folder. A worktree inherits that of its main checkout."""
    for each in (folder, location.root, os.path.dirname(location.git_dir)):
        level = table(table(settings, "projects"), each).get("trust_level")
        if level:
            return str(level)
    return ""

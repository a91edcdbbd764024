"""Hooks, allow rules, and a block that has the model fetch its context until the user approves the hooks."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sla.agents.declarations import (
    HOOK_TIMEOUT,
    MODEL_COMMANDS,
    Adapter,
    Finding,
    Insert,
    Probe,
    Site,
    SkillFolders,
    asset,
    grouped_hook,
    hook_command,
    moved_by,
)
from sla.agents.splice import Block, formats
from sla.agents.splice.formats import Format
from sla.core.errors import ParseError

from .hooks import EVENTS, TOOL_EVENT

# Changing a byte of a handler, even its timeout, revokes the user's approval of it.
COMMANDS = {event: hook_command("codex", event) for event in (*EVENTS, TOOL_EVENT)}
# Codex gives SessionEnd three seconds at most.
TIMEOUTS = dict.fromkeys(COMMANDS, HOOK_TIMEOUT) | {"SessionEnd": 3}
FALLBACK = Block(asset(__file__, "fallback.md").strip(), comment="<!-- {} -->", at_top=True)
APPROVE = "Start `codex` and choose to trust the hooks, or use /hooks there."


def folder() -> Path:
    return moved_by("CODEX_HOME", ".codex")


def configs(site: Site) -> list[tuple[Path, Format]]:
    kinds: dict[str, Format] = {"hooks.json": "json", "config.toml": "toml"}
    return [
        (location / name, format) for location in (folder(), site.root / ".codex") for name, format in kinds.items()
    ]


def user(site: Site) -> list[Insert]:
    patterns = [json.dumps(["sla", *command.split()]) for command in MODEL_COMMANDS]
    rules = "\n".join(f'prefix_rule(pattern={pattern}, decision="allow")' for pattern in patterns)
    return [
        *_hooks(site),
        Insert(folder() / "rules" / "sla.rules", "text", Block(rules), "allow rules"),
        Insert(_instructions(site), "text", FALLBACK, "fetches the memory until the hooks are approved"),
    ]


def _instructions(site: Site) -> Path:
    override = folder() / "AGENTS.override.md"
    return override if (site.original(override, "text") or "").strip() else folder() / "AGENTS.md"


def _hooks(site: Site) -> list[Insert]:
    """Wherever the user keeps theirs: Codex warns when both files have hooks."""
    as_json, as_toml = folder() / "hooks.json", folder() / "config.toml"
    config = site.original(as_toml, "toml") or ""
    has_toml_hooks = any(isinstance(groups, list) for groups in _table(formats.parse(config, "toml"), "hooks").values())
    if has_toml_hooks and not formats.parse(site.original(as_json, "json") or "", "json").get("hooks"):
        # Two blocks, since rewriting the first could move hooks that are approved by their position.
        blocks = [_toml_block("hooks", *EVENTS), _toml_block("guards", TOOL_EVENT)]
        try:
            for block in blocks:
                formats.parse(block.add(config)[0], "toml")
            return [Insert(as_toml, "toml", block, "hooks") for block in blocks]
        except ParseError:
            pass  # Their hooks are inline arrays, which a later table cannot extend.
    return [grouped_hook(as_json, event, command, TIMEOUTS[event]) for event, command in COMMANDS.items()]


def _toml_block(label: str, *events: str) -> Block:
    import tomlkit

    tables = {
        event: [{"hooks": [{"type": "command", "timeout": TIMEOUTS[event], "command": COMMANDS[event]}]}]
        for event in events
    }
    return Block(tomlkit.dumps({"hooks": tables}).strip(), label=label)


def _table(settings: dict[str, Any], key: str) -> dict[str, Any]:
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


def unapproved(site: Site) -> list[str]:
    """The events whose handler Codex has no approval for, by its own key and hash."""
    state = _table(_table(site.settings(folder() / "config.toml", "toml"), "hooks"), "state")
    approved = set()
    for path, format in configs(site)[:2]:
        for event, groups in _table(site.settings(path, format), "hooks").items():
            name = re.sub(r"(?<!^)([A-Z])", r"_\1", event).lower()
            for position, group, handler in _own_handlers(event, groups):
                for spelling in (path, os.path.realpath(path)):
                    entry = _table(state, f"{spelling}:{name}:{position}")
                    if entry.get("trusted_hash") == _hash(name, group, handler) and entry.get("enabled", True):
                        approved.add(event)
    return [event for event in COMMANDS if event not in approved]


def _own_handlers(event: str, groups: Any) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    for group_index, group in enumerate(groups if event in COMMANDS and isinstance(groups, list) else []):
        for index, handler in enumerate((group.get("hooks") or []) if isinstance(group, dict) else []):
            if isinstance(handler, dict) and handler.get("command") == COMMANDS[event]:
                yield f"{group_index}:{index}", group, handler


def _hash(name: str, group: dict[str, Any], handler: dict[str, Any]) -> str:
    identity = {**group, "event_name": name, "hooks": [{"async": False, "timeout": 600, **handler}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def probes(site: Site) -> list[Probe]:
    payload = {"cwd": str(site.root), "source": "startup", "prompt": "Hello"}
    return [Probe(event, COMMANDS[event], payload, EVENTS.get(event) == "start") for event in COMMANDS]


def next_steps(site: Site) -> list[str]:
    return [f"{APPROVE} Until then its model has to fetch the memory itself."] if unapproved(site) else []


def diagnose(site: Site) -> Iterator[Finding]:
    if waiting := unapproved(site):
        message = f"These hooks are not approved, so Codex skips them without a word: {', '.join(waiting)}."
        yield Finding("warn", message, APPROVE)
    hooks_file, rules = folder() / "hooks.json", folder() / "rules" / "sla.rules"
    if unknown := site.settings(hooks_file, "json").keys() - {"hooks", "description"}:
        message = f"Codex ignores all of {hooks_file} because of the top-level key {min(unknown)!r}."
        yield Finding("fail", message, "Remove that key.")
    for config in (path for path, format in configs(site) if format == "toml"):
        if _table(site.settings(config, "toml"), "features").get("hooks") is False:
            yield Finding("fail", f"{config} switches hooks off.", "Remove `hooks = false` from [features].")
    if rules.is_file() and '"remember"' not in rules.read_text(encoding="utf-8", errors="replace"):
        yield Finding(
            "warn", f"{rules} no longer allows `sla remember`.", "Delete sla's block there, and run `sla init`."
        )
    read = _instructions(site)
    if read.name != "AGENTS.md" and not FALLBACK.is_in(read.read_text(encoding="utf-8", errors="replace")):
        yield Finding(
            "warn", f"{read} hides sla's block in AGENTS.md.", "Run `sla init` again to move the block there."
        )


ADAPTER = Adapter(
    title="Codex",
    programs=("codex",),
    folder=folder,
    configs=configs,
    user=user,
    probes=probes,
    instruction_names=("AGENTS.md", "AGENTS.override.md"),
    personal_files=lambda: [folder() / "AGENTS.md"],
    how_to_read_more="commit a larger `project_doc_max_bytes` in .codex/config.toml",
    next_steps=next_steps,
    diagnose=diagnose,
    skills=SkillFolders(
        (".agents/skills", ".codex/skills"), lambda config: [Path.home() / ".agents/skills", config / "skills"]
    ),
    tested_with="0.177.3",
    limits={"recall": "once approved; not on errors", "guards": "once approved"},
)

"""Hooks in the user's settings, and a policy file. A project's settings would miss subfolders and new worktrees."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from sla.agents.calls import dig, settings
from sla.agents.declarations import (
    HOOK_TIMEOUT,
    MODEL_COMMANDS,
    Adapter,
    Finding,
    Insert,
    Probe,
    Site,
    SkillFolders,
    hook_command,
)
from sla.agents.splice import Block, JsonItem
from sla.agents.splice.formats import Format

from .hooks import EVENTS, SHELL_TOOL, TOOL_EVENT, config_folder

COMMANDS = {event: hook_command("gemini-cli", event) for event in (*EVENTS, TOOL_EVENT)}
POLICY = f"""[[rule]]
toolName = "{SHELL_TOOL}"
commandPrefix = {json.dumps([f"sla {command}" for command in MODEL_COMMANDS])}
decision = "allow"
priority = 100"""
TRUST = "Start `gemini` here and trust the folder."


def folder() -> Path:
    return Path(config_folder())


def configs(site: Site) -> list[tuple[Path, Format]]:
    return [(location / "settings.json", "jsonc") for location in (folder(), site.root / ".gemini")]


def _name(event: str) -> str:
    return f"sla-{event}"


def _hook(event: str) -> JsonItem:
    # Gemini CLI shows the name while the hook runs, and counts milliseconds.
    handler = {"name": _name(event), "type": "command", "command": COMMANDS[event], "timeout": HOOK_TIMEOUT * 1_000}
    matcher = {"matcher": SHELL_TOOL} if event == "AfterTool" else {}
    return JsonItem(["hooks", event], {**matcher, "hooks": [handler]}, signature=COMMANDS[event])


def user(site: Site) -> list[Insert]:
    return [
        *(Insert(folder() / "settings.json", "jsonc", _hook(event), "hooks") for event in COMMANDS),
        Insert(folder() / "policies" / "sla.toml", "toml", Block(POLICY), "allow rules"),
    ]


def probes(site: Site) -> list[Probe]:
    failure = {"llmContent": "Output: (empty)\nExit Code: 1"}
    payload = {"cwd": str(site.root), "source": "startup", "prompt": "Hello", "tool_response": failure}
    variables = {"GEMINI_PROJECT_DIR": str(site.root), "CLAUDE_PROJECT_DIR": str(site.root)}
    return [
        Probe(event, command, payload, EVENTS.get(event) == "prompt", "bash", variables=variables)
        for event, command in COMMANDS.items()
    ]


def _is_trusted(site: Site) -> bool:
    """The longest rule that covers the folder decides: https://geminicli.com/docs/cli/trusted-folders"""
    if (told := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return told == "true"
    if dig(site.settings(folder() / "settings.json", "jsonc"), "security", "folderTrust", "enabled") is False:
        return True
    listed = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or folder() / "trustedFolders.json"
    rules = settings(Path(listed), "jsonc")
    for path in sorted(rules, key=len, reverse=True):
        if site.root.is_relative_to(os.path.realpath(os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path)):
            return bool(rules[path] != "DO_NOT_TRUST")
    return False


def next_steps(site: Site) -> list[str]:
    return ["Restart it." if _is_trusted(site) else f"{TRUST} It runs no hooks in any other."]


def diagnose(site: Site) -> Iterator[Finding]:
    if not _is_trusted(site):
        yield Finding("warn", "Gemini CLI runs no hooks in a folder that it does not trust, such as this one.", TRUST)
    layers = [(path, site.settings(path, format)) for path, format in configs(site)]
    switches = [(path, on) for path, found in layers if (on := dig(found, "hooksConfig", "enabled")) is not None]
    if switches and not switches[-1][1]:
        yield Finding("fail", f"{switches[-1][0]} switches all hooks off.", 'Remove "enabled" from "hooksConfig".')
    for path, found in layers:
        disabled = dig(found, "hooksConfig", "disabled")
        for name in map(_name, COMMANDS) if isinstance(disabled, list) else ():
            if name in disabled:
                yield Finding(
                    "fail", f"{path} disables the hook {name}.", f"Type `/hooks enable {name}` in Gemini CLI."
                )


ADAPTER = Adapter(
    title="Gemini CLI",
    programs=("gemini",),
    folder=folder,
    configs=configs,
    user=user,
    probes=probes,
    instruction_names=("GEMINI.md",),
    personal_files=lambda: [folder() / "GEMINI.md"],
    next_steps=next_steps,
    diagnose=diagnose,
    # It lists a name once, but warns of each second copy.
    skills=SkillFolders(
        (".agents/skills", ".gemini/skills"), lambda config: [config.parent / ".agents/skills", config / "skills"]
    ),
    tested_with="0.72.0",
    limits={"context": "in trusted folders; subagents after a command"},
)

"""Claude Code's hooks: https://code.claude.com/docs/en/hooks"""

from __future__ import annotations

import os

from sla.agents import instructions
from sla.agents.event import Event, field, nested_reply
from sla.core import files, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.agents.event import Kind
    from sla.core.projects import Place

CHANNEL = "reply"
READS_STDIN = True
VARIABLES = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT")
CONVERSATION_VARIABLE = "CLAUDE_CODE_SESSION_ID"
EVENTS: dict[str, Kind] = {
    "SessionStart": "start",
    "SubagentStart": "subagent",
    "UserPromptSubmit": "prompt",
    "PostToolUseFailure": "failure",
    "Stop": "turn-end",
    "SessionEnd": "turn-end",
}
# Claude Code reports these as prompts, with no field that tells them from a person's.
_NOT_TYPED = ("<task-notification>", "<system-reminder>", "<local-command-", "<command-", "<teammate-message")

reply = nested_reply


def parse(name: str, payload: dict[str, Any]) -> Event | None:
    # Cursor runs these entries too, and has its own.
    if "cursor_version" in payload or name not in EVENTS:
        return None
    prompt = field(payload, "prompt")
    is_typed = not (prompt.lstrip().startswith(_NOT_TYPED) or payload.get("agent_id"))
    return Event(
        "resume" if name == "SessionStart" and payload.get("source") == "resume" else EVENTS[name],
        # `cwd` follows the model's `cd`, and the conversation belongs where it was started.
        [os.environ.get("CLAUDE_PROJECT_DIR") or field(payload, "cwd")],
        field(payload, "session_id"),
        prompt=prompt if is_typed and name == "UserPromptSubmit" else "",
        turn=field(payload, "prompt_id"),
        error=_error(payload),
        subagent=field(payload, "agent_id"),
        working_folder=field(payload, "cwd"),
        transcript=field(payload, "transcript_path"),
        scripted=os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0",
    )


def _error(payload: dict[str, Any]) -> str:
    if payload.get("is_interrupt") or not field(payload, "error"):
        return ""
    tool = payload.get("tool_input")
    command = field(tool, "command") if isinstance(tool, dict) else ""
    status, _, output = field(payload, "error").partition("\n")
    return f"{command[:200]}\n{output if status.startswith('Exit code') else field(payload, 'error')}"


def native_memory(root: str, git_dir: str) -> str:
    """The folder of Claude Code's own memory, which all worktrees share."""
    config = instructions.moved_by("CLAUDE_CONFIG_DIR", ".claude")
    # Not the project's shared settings: a cloned repository could name any folder there.
    for settings in map(
        files.read_json, (os.path.join(root, ".claude", "settings.local.json"), os.path.join(config, "settings.json"))
    ):
        moved = os.path.expanduser(field(settings, "autoMemoryDirectory")) if isinstance(settings, dict) else ""
        if os.path.isabs(moved):
            return moved
    main = os.path.dirname(git_dir) if os.path.basename(git_dir) == ".git" else root
    name = "".join(c if c.isascii() and c.isalnum() else "-" * (1 + (c > "\uffff")) for c in main)
    if len(name) > 200:  # Cut, with a hash added.
        name = next(
            (each for each in files.names(os.path.join(config, "projects")) if each.startswith(name[:200])), name
        )
    return os.path.join(config, "projects", name, "memory")


def loaded_files(place: Place, folder: str) -> list[tuple[str, int]]:
    config = instructions.moved_by("CLAUDE_CONFIG_DIR", ".claude")
    folders = instructions.folders_down_to(place.root, folder)
    # AGENTS.md counts only in a project with none of the others.
    found = instructions.existing(folders, "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
    found = found or instructions.existing(folders, "AGENTS.md")
    found += [path for file in found for path in _imports(file) if paths.is_within(path, folder)]
    for file in instructions.existing([config], "CLAUDE.md"):
        found += [file, *_imports(file)]
    for rules in (os.path.join(config, "rules"), os.path.join(place.root, ".claude", "rules")):
        found += [path for path, head in instructions.rules(rules, ".md") if "\npaths:" not in head]
    return [*((path, instructions.WHOLE) for path in found), *_native_files(native_memory(place.root, place.git_dir))]


def _imports(file: str) -> list[str]:
    names = [word[1:] for word in files.read_text(file).split() if word.startswith("@")]
    return [os.path.normpath(os.path.join(os.path.dirname(file), os.path.expanduser(name))) for name in names]


def _native_files(folder: str) -> list[tuple[str, int]]:
    """The part of the index that Claude Code sends, and the files that this part points the model to."""
    index = os.path.join(folder, "MEMORY.md")
    is_on = os.path.isfile(index) and not os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    sent = "\n".join(files.read_text(index)[:25_000].split("\n")[:200]) if is_on else ""
    links = [os.path.join(folder, part.partition(")")[0]) for part in sent.split("](")[1:]]
    return [(index, len(sent.encode())), *((link, instructions.WHOLE) for link in links)] if sent else []

"""Cursor's CLI in ask mode, from https://cursor.com/docs/cli/reference/parameters. It has never been run here.

No flag turns off tools, hooks or history. So its permissions deny the tools, and its history is removed afterwards.
"""

import glob
import hashlib
import json
import os
import re
import shutil
from pathlib import Path

from sla.agents.calls import Answer, Headless, Job, Surroundings, UnfitError, key_in, total

DENIED = ["Shell(*)", "Read(**)", "Read(/**)", "Write(**)", "Write(/**)", "WebFetch(*)", "Mcp(*:*)"]
STORED_LOGIN = "the login of Cursor's CLI"


def _homes(around: Surroundings) -> set[str]:
    moved = around.moved_by("CURSOR_CONFIG_DIR", ".cursor"), around.moved_by("XDG_CONFIG_HOME", ".config") / "cursor"
    return {glob.escape(str(folder)) for folder in (around.home / ".cursor", *moved)}


def leftovers(around: Surroundings, folder: Path) -> list[str]:
    """Transcripts are filed under a slug of the workspace's path, and chats under a hash of it."""
    digest = hashlib.md5(os.fsencode(folder), usedforsecurity=False).hexdigest()
    parts = os.path.join("projects", f"*{folder.parent.name}*"), os.path.join("chats", digest)
    return [os.path.join(home, part) for home in _homes(around) for part in parts]


def _remove_chat(around: Surroundings, conversation: str) -> None:
    """The hash is undocumented, so the chat is also sought by its id."""
    for home in _homes(around) if re.fullmatch(r"[\w-]{8,}", conversation) else ():
        for path in glob.glob(os.path.join(home, "chats", "*", conversation)):
            shutil.rmtree(path, ignore_errors=True)


def ask(job: Job, model: str) -> Answer:
    # Other products also call their program `agent`, and must not be handed a conversation.
    if "cursor" not in os.path.realpath(job.program).lower() and "cursor" not in job.run("--help").stdout.lower():
        raise UnfitError(f"{job.program} is not Cursor's CLI. Install that, or set review.agent or review.command.")
    (job.folder / ".cursor").mkdir(exist_ok=True)
    (job.folder / ".cursor/cli.json").write_text(json.dumps({"permissions": {"allow": [], "deny": DENIED}}), "utf-8")
    output = job.run(
        *("-p", "--mode", "ask", "--trust", "--workspace", str(job.folder), "--output-format", "json"),
        *(("--model", model) if model else ()),
        stdin=job.prompt,
    )
    # Some builds refuse with exit code 0, so only the record counts.
    result = next((record for record in reversed(output.records()) if record.get("type") == "result"), None)
    if not result:
        return Answer(error=output.stderr.strip() or output.stdout.strip() or output.complaint)
    _remove_chat(job.around, str(result.get("session_id") or ""))
    text, usage = str(result.get("result") or ""), result.get("usage")
    return Answer(
        text,
        error=(text or output.complaint) if result.get("is_error") else "",
        tokens_in=total(usage, "inputTokens", "cacheReadTokens", "cacheWriteTokens"),
        tokens_out=total(usage, "outputTokens"),
    )


HEADLESS = Headless(
    programs=("cursor-agent", "agent"),
    ask=ask,
    cheap_model=lambda job: "",
    cheap_phrase="its usual model",
    login=lambda around: key_in(around.environment, "CURSOR_API_KEY") or STORED_LOGIN,
    how_to_log_in="Run `cursor-agent login`, or correct CURSOR_API_KEY.",
    subscriptions=(STORED_LOGIN,),
    marks=("CURSOR_PROJECT_DIR", "CURSOR_VERSION", "CURSOR_TRANSCRIPT_PATH", "CURSOR_USER_EMAIL"),
    leftovers=leftovers,
)

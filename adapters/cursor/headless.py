"""Makes a model call with Cursor's CLI in ask mode. It follows https://cursor.com/docs/cli/reference/parameters, and
has not been tested against the real program.

No flag turns off tools, hooks or history, so a permissions file denies the tools and the history is removed
afterwards.
"""

import glob
import hashlib
import json
import os
import re
import shutil
from pathlib import Path

from sla.agents.calls import Answer, Headless, Job, Surroundings, UnfitError, key_in, model_option, total

DENIED = ["Shell(*)", "Read(**)", "Read(/**)", "Write(**)", "Write(/**)", "WebFetch(*)", "Mcp(*:*)"]
STORED_LOGIN = "the login of Cursor's CLI"


def _homes(around: Surroundings) -> set[str]:
    """Return each folder in which the CLI may keep its files, escaped for use in a glob."""
    folders = [
        around.home / ".cursor",
        around.moved_by("CURSOR_CONFIG_DIR", ".cursor"),
        around.moved_by("XDG_CONFIG_HOME", ".config") / "cursor",
    ]
    return {glob.escape(str(folder)) for folder in folders}


def leftovers(around: Surroundings, folder: Path) -> list[str]:
    """Return globs for the run's transcripts, filed by a slug of the folder, and its chats, filed by a hash of it."""
    digest = hashlib.md5(os.fsencode(folder), usedforsecurity=False).hexdigest()
    patterns = []
    for home in _homes(around):
        patterns.append(os.path.join(home, "projects", f"*{folder.parent.name}*"))
        patterns.append(os.path.join(home, "chats", digest))
    return patterns


def _remove_chat(around: Surroundings, conversation: str) -> None:
    """Remove the chat by its id too, since the hash in `leftovers` is undocumented."""
    if not re.fullmatch(r"[\w-]{8,}", conversation):
        return
    for home in _homes(around):
        for path in glob.glob(os.path.join(home, "chats", "*", conversation)):
            shutil.rmtree(path, ignore_errors=True)


def ask(job: Job, model: str) -> Answer:
    # Other products also call their program `agent`, and must not be handed a conversation.
    if "cursor" not in os.path.realpath(job.program).lower() and "cursor" not in job.run("--help").stdout.lower():
        raise UnfitError(f"{job.program} is not Cursor's CLI. Install that, or set review.agent or review.command.")
    (job.folder / ".cursor").mkdir(exist_ok=True)
    (job.folder / ".cursor/cli.json").write_text(json.dumps({"permissions": {"allow": [], "deny": DENIED}}), "utf-8")
    arguments = ["-p", "--mode", "ask", "--trust", "--workspace", str(job.folder), "--output-format", "json"]
    output = job.run(*arguments, *model_option(model), stdin=job.prompt)
    # Some builds exit with 0 when they refuse to run, so only a result record shows success.
    result = output.last_record("result")
    if not result:
        return Answer(error=output.stderr.strip() or output.stdout.strip() or output.complaint)
    _remove_chat(job.around, str(result.get("session_id") or ""))
    text = str(result.get("result") or "")
    error = ""
    if result.get("is_error"):
        error = text or output.complaint
    usage = result.get("usage")
    return Answer(
        text,
        error=error,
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

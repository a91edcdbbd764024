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

from sla.agents.calls import (
    Answer,
    CallContext,
    Headless,
    Job,
    UnsafeProgramError,
    describe_api_key,
    model_option,
    sum_counts,
)

DENIED = ["Shell(*)", "Read(**)", "Read(/**)", "Write(**)", "Write(/**)", "WebFetch(*)", "Mcp(*:*)"]
STORED_LOGIN = "the login of Cursor's CLI"


def _homes(context: CallContext) -> set[str]:
    """Return each folder in which the CLI may keep its files, escaped for use in a glob."""
    folders = [
        context.home / ".cursor",
        context.env_path("CURSOR_CONFIG_DIR", ".cursor"),
        context.env_path("XDG_CONFIG_HOME", ".config") / "cursor",
    ]
    return {glob.escape(str(folder)) for folder in folders}


def leftovers(context: CallContext, folder: Path) -> list[str]:
    """Return globs for the run's transcripts, filed by a slug of the folder, and its chats, filed by a hash of it."""
    digest = hashlib.md5(os.fsencode(folder), usedforsecurity=False).hexdigest()
    patterns = []
    for home in _homes(context):
        patterns.append(os.path.join(home, "projects", f"*{folder.parent.name}*"))
        patterns.append(os.path.join(home, "chats", digest))
    return patterns


def _remove_chat(context: CallContext, conversation: str) -> None:
    """Remove the chat by its id too, since the hash in `leftovers` is undocumented."""
    if not re.fullmatch(r"[\w-]{8,}", conversation):
        return
    for home in _homes(context):
        for path in glob.glob(os.path.join(home, "chats", "*", conversation)):
            shutil.rmtree(path, ignore_errors=True)


def ask(job: Job, model: str) -> Answer:
    # Other products also call their program `agent`, and must not be handed a conversation.
    if "cursor" not in os.path.realpath(job.program).lower() and "cursor" not in job.run("--help").stdout.lower():
        raise UnsafeProgramError(
            f"{job.program} is not Cursor's CLI. Install that, or set review.agent or review.command."
        )
    (job.folder / ".cursor").mkdir(exist_ok=True)
    (job.folder / ".cursor/cli.json").write_text(json.dumps({"permissions": {"allow": [], "deny": DENIED}}), "utf-8")
    arguments = ["-p", "--mode", "ask", "--trust", "--workspace", str(job.folder), "--output-format", "json"]
    output = job.run(*arguments, *model_option(model), stdin=job.prompt)
    # Some builds exit with 0 when they refuse to run, so only a result record shows success.
    result = output.last_record("result")
    if not result:
        return Answer(error=output.stderr.strip() or output.stdout.strip() or output.complaint)
    _remove_chat(job.context, str(result.get("session_id") or ""))
    text = str(result.get("result") or "")
    error = ""
    if result.get("is_error"):
        error = text or output.complaint
    usage = result.get("usage")
    return Answer(
        text,
        error=error,
        tokens_in=sum_counts(usage, "inputTokens", "cacheReadTokens", "cacheWriteTokens"),
        tokens_out=sum_counts(usage, "outputTokens"),
    )


HEADLESS = Headless(
    programs=("cursor-agent", "agent"),
    ask=ask,
    cheap_model=lambda job: "",
    cheap_phrase="its usual model",
    login=lambda context: describe_api_key(context.environment, "CURSOR_API_KEY") or STORED_LOGIN,
    how_to_log_in="Run `cursor-agent login`, or correct CURSOR_API_KEY.",
    subscriptions=(STORED_LOGIN,),
    child_variables=("CURSOR_PROJECT_DIR", "CURSOR_VERSION", "CURSOR_TRANSCRIPT_PATH", "CURSOR_USER_EMAIL"),
    leftovers=leftovers,
)

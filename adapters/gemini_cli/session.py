"""What Gemini CLI does not tell its hooks, found from its files and its command line. The hook imports this."""

from __future__ import annotations

import os
import time

from sla.runtime import agent_files, files, stdlib
from sla.runtime.protocol import field, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sla.runtime.protocol import Standing

# What Gemini CLI appends for an `@file` or an `@agent`.
_ATTACHED = ("\n--- Content from referenced files ---", "\n<system_note>")
_ROW = b'{"id":"'
_CONTEXT = b"[sla-context]"
_LAST_ROW_BYTES = 256_000
_JUST_TYPED_SECONDS = 10


def own_words(text: str) -> str:
    """Without what hooks have added, and without the files that were attached."""
    first, *others = text.split("<hook_context>")
    text = first + "".join(part.partition("</hook_context>")[2] for part in others)
    for mark in _ATTACHED:
        text = text.partition(mark)[0]
    return text.strip()


def shell_result(text: str) -> tuple[str, bool]:
    """A command's output, and whether it failed. The exit code is given only then."""
    text = text.partition("\n\n<hook_context>")[0]
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    lines, failed = text.removeprefix("Output: ").split("\n"), False
    while lines and lines[-1].startswith(("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")):
        last = lines.pop()
        failed |= last.startswith("Exit Code: ") and last != "Exit Code: 0"
    return "\n".join(lines), failed


def standing(data: bytes) -> Standing:
    """The context is gone once its message is: after a compression, a rewind or a cancelled turn.

    If it came with a command's output, it also goes when Gemini CLI replaces that output with a stub to save room.
    """
    at, line = _last_carrier(data)
    if at < 0:
        return "now" if b'"displayContent":' in data else "once"
    id, later = line[len(_ROW) :].partition(b'"')[0], data[at + len(line) :]
    removed = (line.partition(b'"removeIds":[')[2].partition(b"]")[0] for _, line in agent_files.lines_with(later, id))
    targets = (line.split(b'"')[3] for _, line in agent_files.lines_with(later, b'{"$rewindTo":"'))
    is_gone = any(id in ids for ids in removed) or any(data.find(_ROW + target) <= at for target in targets)
    _, patch = next(agent_files.lines_with(later, _ROW + id + b'","content":'), (-1, b""))
    is_masked = bool(patch) and _CONTEXT not in patch
    return "now" if is_gone or is_masked else ""


def has_lost_context(data: bytes) -> bool:
    return _last_carrier(data)[0] >= 0 and standing(data) == "now"


def has_context(data: bytes) -> bool:
    return standing(data) == ""


def _last_carrier(data: bytes) -> tuple[int, bytes]:
    """The last prompt or tool result to which a hook added the context."""
    for at, line in agent_files.lines_with(data, _CONTEXT):
        added = [part.partition(b"</hook_context>")[0] for part in line.split(b"<hook_context>")[1:]]
        if line.startswith(_ROW) and b'"type":"user"' in line[:200] and any(_CONTEXT in part for part in added):
            return at, line
    return -1, b""


def subagent_running(command: str, transcript: str, conversation: str) -> str:
    """The transcript of the subagent that runs this command, if one does. Its hooks get the main one's payload."""
    folder = os.path.join(os.path.dirname(transcript), os.path.basename(conversation))
    if not (transcript and conversation and os.path.isdir(folder)):
        return ""
    for name in files.names(folder, ".jsonl"):
        path = os.path.join(folder, name)
        if command in _commands_under_way(agent_files.read_tail(path, _LAST_ROW_BYTES)):
            return path
    return ""


def _commands_under_way(data: bytes) -> list[str]:
    """A call is recorded before it runs, and again with its result."""
    _, line = next(agent_files.lines_with(data, b'"toolCalls":['), (-1, b"{}"))
    calls = _parsed(line).get("toolCalls")
    if not isinstance(calls, list):
        return []
    return [
        field(table(call, "args"), "command") for call in calls if isinstance(call, dict) and not call.get("result")
    ]


def typed_log(transcript: str) -> str:
    """The list of all that was typed at the terminal in this folder."""
    return os.path.join(os.path.dirname(os.path.dirname(transcript)), "logs.json")


def last_typed(transcript: str) -> dict[str, Any]:
    """The latest entry of that list, with its `age` in seconds."""
    if not (transcript and (data := agent_files.read_tail(typed_log(transcript), 64_000))):
        return {}
    entry = _parsed(b"{" + data.rpartition(b"\n  {")[2].rstrip().removesuffix(b"]"))
    try:
        return {**entry, "age": time.time() - os.path.getmtime(typed_log(transcript))}
    except OSError:
        return {}


def _parsed(data: bytes) -> dict[str, Any]:
    try:
        return dict(stdlib.json_loads(data.decode("utf-8", "replace")))
    except ValueError:
        return {}


def typed_command(entry: dict[str, Any], conversation: str) -> str:
    """The slash command that this prompt comes from, if any. The hook is given its template, which nobody typed."""
    # After `/clear` the log keeps the old conversation's id.
    is_this_prompt = entry and (entry.get("sessionId") == conversation or entry["age"] < _JUST_TYPED_SECONDS)
    return field(entry, "message") if is_this_prompt and field(entry, "message").startswith("/") else ""


def is_retry(data: bytes, entry: dict[str, Any], headless: agent_files.Process | None) -> bool:
    """Whether the prompt is the reason for which another hook refused to let the turn end.

    Nothing marks it, except that the latest thing that was typed, or a headless run's one prompt, is already recorded.
    """
    rows = (line for _, line in agent_files.lines_with(data, b'"displayContent":[{"text"') if line.startswith(_ROW))
    row = _parsed(next(rows, b"{}"))
    recorded, shown = field(row, "timestamp"), row.get("displayContent")
    if headless:
        return bool(headless.began) and recorded[:19] > time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(headless.began))
    first = field(shown[0], "text") if isinstance(shown, list) and shown and isinstance(shown[0], dict) else ""
    return bool(first) and first.strip() == entry.get("message") and field(entry, "timestamp") <= recorded


def headless_run() -> agent_files.Process | None:
    """Gemini CLI's process, if its prompt came from a flag or a pipe, and not from an editor's."""
    process = agent_files.find_process("gemini", "gemini.js")
    flags = {word.partition("=")[0] for word in process.words}
    if not process.words or flags & {"--acp", "--experimental-acp"}:
        return None
    return process if flags & {"-p", "--prompt"} or not process.device.startswith(("/dev/pts/", "/dev/tty")) else None

"""Turns the rows of a Codex transcript into messages.

Current files have `item_completed` events. Files from older versions have an event type for each speaker.
"""

import re
from collections.abc import Iterator
from functools import partial

from sla.agents.log_reader import TranscriptLog, Waiting, parsed
from sla.agents.transcripts import Message, Reading, Role, Row, Unreadable, call_of, seconds, texts
from sla.runtime import ids
from sla.runtime.protocol import field

_OLD_SPEAKERS: dict[str, Role] = {"user_message": "user", "agent_message": "assistant"}
_SPEAKERS: dict[str, Role] = {"UserMessage": "user", "AgentMessage": "assistant"}
_NOT_TYPED = (
    "<environment_context>",
    "<user_instructions>",
    "<user_shell_command>",
    "<user_action>",
    "<hook_prompt",
    "<turn_aborted>",
    "<subagent_notification>",
    "<skill>",
    "# AGENTS.md instructions for ",
)
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec")
_EXIT = re.compile(r"(?m)^(?:Exit code:|Process exited with code) (-?\d+)$")
_RUNNING = re.compile(r"(?m)^Process running with session ID (\d+)$")


def read(log: TranscriptLog, reading: Reading) -> Iterator[Message]:
    position = reading.position
    for message in log.messages(_Rollout(log, position).messages):
        if position.get("is_subagent") or not reading.wants(message.folder):
            return
        yield message
    if position["has_rows"] and "folder" not in position:
        raise Unreadable("it does not say which folder it belongs to")


class _Rollout:
    def __init__(self, log: TranscriptLog, position: Row) -> None:
        self._position = position
        self._waiting = Waiting(log, position)

    def messages(self, row: Row) -> Iterator[Message]:
        kind = row["type"]
        payload = row["payload"]
        position = self._position
        position["time"] = seconds(row.get("timestamp"), position["time"])
        if kind == "session_meta":
            self._take_meta(payload)
        if kind in ("session_meta", "turn_context") and field(payload, "cwd"):
            position["working_folder"] = payload["cwd"]
            position.setdefault("folder", payload["cwd"])
        elif kind == "event_msg" and payload["type"] == "item_completed":
            yield from self._item(payload["item"])
        elif kind == "event_msg" and payload["type"] in _OLD_SPEAKERS:
            yield self._speech(_OLD_SPEAKERS[payload["type"]], field(payload, "message"))
        # Only tool calls are taken from these rows, since their "user" messages include AGENTS.md and hook text.
        elif kind == "response_item" and payload["type"].endswith("_call"):
            self._waiting.add(field(payload, "call_id"), row)
        elif kind == "response_item" and payload["type"].endswith("_call_output"):
            yield from self._output(payload)

    def _take_meta(self, meta: Row) -> None:
        position = self._position
        if "origin" not in position:
            position["conversation"] = field(meta, "id") or position["conversation"]
            position["is_scripted"] = meta.get("source") in ("exec", "mcp") or meta.get("originator") == "codex_exec"
            position["forked_from"] = field(meta, "forked_from_id")
            # A subagent's "user" is its parent model.
            position["is_subagent"] = isinstance(meta.get("source"), dict) or meta.get("thread_source") == "subagent"
        # A fork from an older version repeats its original's rows, starting with the original's own `session_meta`.
        position["origin"] = field(meta, "id") or position["conversation"]

    def _said(self, key: str) -> "partial[Message]":
        """Return a message with all but its role and content filled in."""
        position = self._position
        origin = position.get("origin", position["conversation"])
        return partial(
            Message,
            position["conversation"],
            f"{origin}:{key}",
            time=position["time"],
            folder=position["folder"],
            scripted=position.get("is_scripted", False),
            forked_from=position.get("forked_from", ""),
        )

    def _speech(self, role: Role, text: str, id: str = "") -> Message:
        self._position["count"] = self._position.get("count", 0) + 1
        key = id or f"{self._position['count']}:{ids.digest(text, 16)}"
        if role == "user" and text.startswith("# Context from my IDE setup:"):
            text = text.rpartition("## My request for Codex:")[2]
        if role == "user" and text.lstrip().startswith(_NOT_TYPED):
            text = ""
        said = self._said(key)
        return said(role, text)

    def _item(self, item: Row) -> Iterator[Message]:
        kind = item["type"]
        id = field(item, "id")
        if kind in _SPEAKERS:
            yield self._speech(_SPEAKERS[kind], "\n".join(texts(item["content"])), id)
        elif kind in ("CommandExecution", "FileChange"):
            self._waiting.pop(id)
            call = call_of(kind, item) if "command" in item else " ".join(["apply_patch", *item["changes"]])
            output = field(item, "aggregated_output") or field(item, "stdout") + field(item, "stderr")
            status = item.get("status", "completed")
            failed = status != "completed" or item.get("exit_code") not in (0, None)
            inconclusive = status not in ("completed", "failed")
            said = self._said(id or f"{self._position['time']}:{ids.digest(call)}")
            yield said("tool", output, call=call, failed=failed, inconclusive=inconclusive)

    def _output(self, result: Row) -> Iterator[Message]:
        """Yield a tool call that had no `item_completed` event. A long command's end comes in a later poll's output."""
        row, offset = self._waiting.pop(field(result, "call_id"))
        if row["payload"].get("name") == "write_stdin":
            row, offset = self._waiting.pop(f"process {_arguments(row['payload'])['session_id']}")
        asked = row["payload"]
        output = "\n".join(texts(result["output"]))
        header, separator, _ = output.partition("Output:\n")
        running = _RUNNING.search(header) if separator else None
        if running:
            self._waiting.add(f"process {running[1]}", row, offset)
            return
        code, output = _exit_code_and_text(output)
        name = asked.get("name", "shell")
        if code is None:
            # A shell call without an exit code never ran to its end.
            failed = name in _SHELLS
        else:
            failed = code != 0
        said = self._said(asked["call_id"])
        yield said("tool", output, call=call_of(name, _arguments(asked)), failed=failed, inconclusive=code is None)


def _exit_code_and_text(output: str) -> tuple[int | None, str]:
    """Unwrap a tool's output, which may have a plain header or be a JSON object."""
    header, separator, text = output.partition("Output:\n")
    ended = _EXIT.search(header) if separator else None
    if ended:
        return int(ended[1]), text
    wrapped = parsed(output) if output.startswith('{"output"') else None
    if wrapped:
        return wrapped["metadata"]["exit_code"], field(wrapped, "output")
    return None, output


def _arguments(call: Row) -> Row:
    return call.get("action") or parsed(field(call, "arguments")) or {}

"""Reads Copilot CLI's transcripts. Each conversation has a folder with a JSONL file of events."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sla.agents.calls import dig
from sla.agents.log_reader import TranscriptLog, Waiting
from sla.agents.transcripts import Message, Reading, Row, Source, Survey, call_of, scripted_in, seconds, stamp_of
from sla.runtime import ids
from sla.runtime.protocol import field, table

from .hooks import NOT_TYPED, config_folder, retry_reason

_HEADLESS = "You are running in non-interactive mode"
_HOOK_TEXT = '\n\nTool "{}" succeeded. Additional guidance from postToolUse hooks:'


def sources(survey: Survey) -> Iterator[Source]:
    for home in survey.with_earlier("homes", config_folder()):
        for folder in survey.folders(os.path.join(home, "session-state")):
            path = os.path.join(folder, "events.jsonl")
            with survey.reporting(path):
                yield Source(path, path, stamp_of(path), partial(_read, path), partial(_started, path))


def scripted_prompts(transcript: str) -> Iterator[str]:
    """Yield the prompts that no person typed, since the hook's payload is the same under `copilot -p`."""
    return scripted_in(transcript, partial(_read, transcript))


def _started(path: str) -> float:
    with open(path, "rb") as file:
        return seconds(dig(next(TranscriptLog(file, {}).rows(), {}), "data", "startTime"))


def _read(path: str, reading: Reading) -> Iterator[Message]:
    reading.position.setdefault("time", os.path.getmtime(path))
    with open(path, "rb") as file:
        log = TranscriptLog(file, reading.position)
        transcript = _Transcript(os.path.basename(os.path.dirname(path)), log, reading.position)
        # Only the system message shows that a run is headless, and it comes after the first prompt.
        # So each prompt is held back until the next message has been read.
        held = None
        for message in log.messages(transcript.messages):
            if not reading.wants(message.folder):
                return
            if held:
                yield transcript.marked(held)
                held = None
            if message.role == "user":
                held = message
            else:
                yield transcript.marked(message)
        if held:
            yield transcript.marked(held)


class _Transcript:
    def __init__(self, conversation: str, log: TranscriptLog, position: Row) -> None:
        self._conversation = conversation
        self._log = log
        self._position = position
        self._waiting = Waiting(log, position)

    def marked(self, message: Message) -> Message:
        """Return the message, marked as scripted if the run is known to be headless."""
        return replace(message, scripted=bool(self._position.get("scripted")))

    def messages(self, row: Row) -> Iterator[Message]:
        kind = row.get("type")
        data = table(row, "data")
        position = self._position
        if kind == "session.start":
            position.setdefault("folder", field(table(data, "context"), "cwd"))
        if row.get("agentId") or data.get("parentToolCallId") or not position.get("folder"):
            return
        position["time"] = seconds(row.get("timestamp"), position["time"])
        key = field(row, "id") or f"{self._conversation}:{self._log.start}"
        said = partial(Message, self._conversation, key, time=position["time"], folder=position["folder"])
        text = field(data, "content")
        if kind == "system.message":
            position["scripted"] = _HEADLESS in text[:1_000]
        elif kind == "hook.end":
            reason = retry_reason(data)
            if reason:
                position["retry"] = ids.digest(reason)
        elif kind == "user.message":
            is_automatic = data.get("source") not in (None, "user") or data.get("isAutopilotContinuation")
            is_retry = position.get("retry") == ids.digest(text.strip())
            if not (is_automatic or is_retry or text.lstrip().startswith(NOT_TYPED)):
                yield said("user", text, interjected=data.get("delivery") == "steering")
        elif kind == "assistant.message":
            yield said("assistant", text)
        elif kind == "tool.execution_start":
            self._waiting.add(field(data, "toolCallId"), row)
        elif kind == "tool.execution_complete":
            call_row, _ = self._waiting.pop(field(data, "toolCallId"))
            yield _tool(table(call_row, "data"), data, said)
        elif kind == "permission.completed":
            feedback = field(table(data, "result"), "feedback")
            if feedback:
                yield said("user", feedback, interjected=True)


def _tool(asked: Row, done: Row, said: "partial[Message]") -> Message:
    name = field(asked, "toolName") or "tool"
    arguments = asked.get("arguments")
    if isinstance(arguments, str):
        arguments = {"patch": arguments}
    error = table(done, "error")
    output, _, _ = field(table(done, "result"), "content").partition(_HOOK_TEXT.format(name))
    code = dig(done, "shellExecution", "exitCode")
    is_running = name in ("bash", "powershell") and done.get("success") is True and code is None
    return said(
        "tool",
        output or field(error, "message"),
        call=call_of(name, arguments),
        failed=done.get("success") is False or bool(code),
        inconclusive=is_running or error.get("code") in ("denied", "rejected"),
    )

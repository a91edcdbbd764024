"""Copilot CLI's transcripts: a folder per conversation, with a JSONL file of events."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sla.agents.calls import dig
from sla.agents.log_reader import Log, Waiting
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
    """The hook's payload is the same for `copilot -p` as for a person."""
    return scripted_in(transcript, partial(_read, transcript))


def _started(path: str) -> float:
    with open(path, "rb") as file:
        return seconds(dig(next(Log(file, {}).rows(), {}), "data", "startTime"))


def _read(path: str, reading: Reading) -> Iterator[Message]:
    reading.position.setdefault("time", os.path.getmtime(path))
    with open(path, "rb") as file:
        log = Log(file, reading.position)
        transcript = _Transcript(os.path.basename(os.path.dirname(path)), log, reading.position)
        # Only the system message tells a headless run, and it comes after the first prompt. So a prompt waits a step.
        prompt: list[Message] = []
        for message in log.messages(transcript.messages):
            if not reading.wants(message.folder):
                return
            yield from map(transcript.marked, prompt)
            prompt = [message] if message.role == "user" else []
            if not prompt:
                yield transcript.marked(message)
        yield from map(transcript.marked, prompt)


class _Transcript:
    def __init__(self, conversation: str, log: Log, position: Row) -> None:
        self._conversation, self._log, self._position = conversation, log, position
        self._waiting = Waiting(log, position)

    def marked(self, message: Message) -> Message:
        return replace(message, scripted=bool(self._position.get("scripted")))

    def messages(self, row: Row) -> Iterator[Message]:
        kind, data, position = row.get("type"), table(row, "data"), self._position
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
        elif kind == "hook.end" and (reason := retry_reason(data)):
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
            yield _tool(table(self._waiting.pop(field(data, "toolCallId"))[0], "data"), data, said)
        elif kind == "permission.completed" and (feedback := field(table(data, "result"), "feedback")):
            yield said("user", feedback, interjected=True)


def _tool(asked: Row, done: Row, said: "partial[Message]") -> Message:
    name, arguments, error = field(asked, "toolName") or "tool", asked.get("arguments"), table(done, "error")
    output = field(table(done, "result"), "content").partition(_HOOK_TEXT.format(name))[0] or field(error, "message")
    code = dig(done, "shellExecution", "exitCode")
    is_running = name in ("bash", "powershell") and done.get("success") is True and code is None
    return said(
        "tool",
        output,
        call=call_of(name, {"patch": arguments} if isinstance(arguments, str) else arguments),
        failed=done.get("success") is False or bool(code),
        inconclusive=is_running or error.get("code") in ("denied", "rejected"),
    )

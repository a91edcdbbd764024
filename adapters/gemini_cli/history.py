"""Gemini CLI's transcripts: a JSONL file per conversation, to which a message is appended again whenever it changes."""

import os
from collections.abc import Callable, Iterator
from functools import cache, partial

from sla.agents.calls import dig
from sla.agents.log_reader import Log
from sla.agents.transcripts import (
    Message,
    Reading,
    Row,
    Source,
    Survey,
    blocks,
    call_of,
    scripted_in,
    seconds,
    stamp_of,
)
from sla.runtime import files, ids
from sla.runtime.protocol import field, table

from . import session
from .hooks import SHELL_TOOL, config_folder

_NOT_TYPED = ("<session_context>", "System: ", "Here is the user's editor context", "Here is a summary of changes in")
# After a compression come a summary, this reply, and copies of the messages that are kept.
_COPIES_FOLLOW = "Got it. Thanks for the additional context!"
_REFUSALS = ("Tool execution blocked", "Tool execution denied", "Tool execution for ", 'Tool "')

Typed = Callable[[], set[str] | None]


def sources(survey: Survey) -> Iterator[Source]:
    for home in survey.with_earlier("homes", config_folder()):
        projects = dig(files.read_json(os.path.join(home, "projects.json")), "projects")
        roots = {str(name): root for root, name in projects.items()} if isinstance(projects, dict) else {}
        for folder in survey.folders(os.path.join(home, "tmp")):
            # Subagents' files are a level further down.
            paths = survey.entries(os.path.join(folder, "chats"), ".jsonl")
            typed = cache(partial(_typed_at_terminal, next(iter(paths), "")))
            for path in paths:
                with survey.reporting(path):
                    root = files.read_text(os.path.join(folder, ".project_root")).strip()
                    if root := root or roots.get(os.path.basename(folder), ""):
                        yield Source(path, path, stamp_of(path), partial(_read, path, root, typed))


def scripted_prompts(transcript: str) -> Iterator[str]:
    """The hook knows a headless run only where it can see the agent's command line."""
    typed = cache(partial(_typed_at_terminal, transcript))
    return scripted_in(transcript, partial(_read, transcript, os.path.dirname(transcript), typed))


def _typed_at_terminal(transcript: str) -> set[str] | None:
    entries = files.read_json(session.typed_log(transcript))
    return {str(dig(entry, "message")) for entry in entries} if isinstance(entries, list) else None


def _read(path: str, root: str, typed: Typed, reading: Reading) -> Iterator[Message]:
    if not reading.wants(root):
        return
    reading.position.setdefault("time", os.path.getmtime(path))
    held: dict[str, Message] = {}
    with open(path, "rb") as file:
        for message in Log(file, reading.position).messages(_Transcript(root, typed, reading.position).messages):
            # Only the last version of a message counts, and its versions follow one another.
            if held and message.key not in held:
                yield held.popitem()[1]
            held[message.key] = message
    yield from held.values()


class _Transcript:
    def __init__(self, root: str, typed: Typed, position: Row) -> None:
        self._root, self._typed, self._position = root, typed, position

    def messages(self, row: Row) -> Iterator[Message]:
        kind, position = row.get("type"), self._position
        if not kind:
            position["is_copying"] = False
            if field(row, "sessionId") and row.get("kind") != "subagent":
                position.setdefault("conversation", row["sessionId"])
            return
        text = _text(row.get("content"))
        position["is_copying"] = position.get("is_copying") or (kind == "gemini" and text == _COPIES_FOLLOW)
        if position["is_copying"] or "conversation" not in position:
            return
        position["time"] = seconds(row.get("timestamp"), position["time"])
        said = partial(Message, position["conversation"], time=position["time"], folder=self._root)
        key = str(row["id"])
        if kind == "user" and not (text.lstrip().startswith(_NOT_TYPED) or "<state_snapshot>" in text):
            words = session.own_words(_text(row["displayContent"]) if row.get("displayContent") else text)
            if words and not self._is_retry(words, session.own_words(text)):
                position["scripted"] = self._is_scripted(row, words)
                yield said(key, "user", words, scripted=position["scripted"])
        elif kind == "gemini":
            said = partial(said, scripted=bool(position.get("scripted")))
            # Content in parts is what Gemini CLI makes up to keep the turns alternating.
            if isinstance(row.get("content"), str):
                yield said(key, "assistant", text)
            for number, call in enumerate(row.get("toolCalls") or ()):
                if call.get("status") in ("success", "error", "cancelled"):
                    yield _tool(call, said, f"{key}:{field(call, 'id') or number}")

    def _is_retry(self, shown: str, sent: str) -> bool:
        """A hook's reason not to end a turn is sent as a prompt. It is shown as whatever was sent before."""
        earlier, this = self._position.get("prompt", ["", ""]), [ids.digest(shown), ids.digest(sent)]
        if this[0] == earlier[0] and this[1] not in earlier:
            return True
        self._position["prompt"] = this
        return False

    def _is_scripted(self, row: Row, words: str) -> bool:
        """Missing from the log of what was typed. An editor's prompts are too, but they have no `displayContent`."""
        typed = self._typed() if "displayContent" in row else None
        return typed is not None and words not in typed


def _text(content: object) -> str:
    return "".join(field(part, "text") for part in blocks(content) if not part.get("thought"))


def _tool(call: Row, said: "partial[Message]", key: str) -> Message:
    name, arguments = field(call, "name"), table(call, "args")
    response = next((table(table(part, "functionResponse"), "response") for part in blocks(call.get("result"))), {})
    output, failed = field(response, "output") or field(response, "error"), call["status"] != "success"
    if name == SHELL_TOOL:
        output, has_exit_code = session.shell_result(output)
        failed |= has_exit_code
    is_refused = call["status"] == "cancelled" or (call["status"] == "error" and output.startswith(_REFUSALS))
    return said(
        key,
        "tool",
        output,
        call=call_of("skill" if name == "activate_skill" else name, arguments),
        failed=failed,
        inconclusive=is_refused or arguments.get("is_background") is True,
    )

"""Reads whole chats from Aider's two history files. Neither records a command's output or whether it failed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby, islice

from sla.agents.log_reader import Ends, Log
from sla.agents.transcripts import Message, Reading, Role, Row, Source, Survey, Unreadable, seconds, stamp_of
from sla.core import git
from sla.runtime import ids

from .syntax import MARKER, STARTED, as_logged, conversation_of, is_command, is_scripted, kind_of

# The input history also holds answers and commands, so a turn is looked for among this many entries.
_WINDOW = 400


def sources(survey: Survey) -> Iterator[Source]:
    """There is no list of the folders that Aider ran in, so this tries each checkout that sla has seen."""
    registry, found = survey.registry, dict[str, tuple[str, str]]()
    roots = []
    with suppress(FileNotFoundError):  # The working folder was deleted.
        roots.append(registry.locate(".").root)
    for project in registry.projects.values():
        roots += [*project.checkouts, *(os.path.dirname(git_dir) for git_dir in project.git_dirs)]
        roots += [alias.removeprefix("folder:") for alias in project.aliases if alias.startswith("folder:")]
        for root, wired in project.checkouts.items():
            found |= {feed["path"]: (root, feed["typed"]) for feed in wired.get("aider", {}).get("feeds", [])}
    for chat in survey.with_earlier("chats", *(os.path.join(root, ".aider.chat.history.md") for root in roots)):
        found.setdefault(chat, (os.path.dirname(chat), os.path.join(os.path.dirname(chat), ".aider.input.history")))
    for chat, (root, typed) in found.items():
        if "aider" in registry.locate(root).agents:
            with survey.reporting(chat):
                yield Source(chat, chat, stamp_of(chat), partial(_read, root, chat, typed))


def _read(root: str, chat: str, typed: str, reading: Reading) -> Iterator[Message]:
    if not reading.wants(root) or not os.path.getsize(chat):
        return
    for path in (chat, typed):
        # A cloned repository can ship a history file, and those are not the user's words.
        if os.path.islink(path) or git.is_tracked(path):
            raise Unreadable(f"{os.path.basename(path)} is tracked by git or is a link, so it is not your own history")
    with open(chat, "rb") as chat_file, open(typed if os.path.isfile(typed) else os.devnull, "rb") as typed_file:
        position = reading.position
        inputs = _Inputs(Log(typed_file, position.setdefault("inputs", {})), position)
        chats = _Chats(root, chat, inputs, position)
        for kind, lines in groupby(Log(chat_file, position).lines(), kind_of):
            yield from chats.messages(kind, lines)
        if position.get("count") and not os.path.isfile(typed):
            raise Unreadable(f"without {os.path.basename(typed)} there is no telling which lines you typed")


def _joined(lines: Iterable[str]) -> str:
    ends = Ends()
    for line in lines:
        ends.add(f"{line}\n".encode())
    return ends.joined().decode("utf-8", "replace").strip()


class _Inputs:
    """A reply can imitate a user's line in the chat history, but it cannot write to the input history."""

    def __init__(self, log: Log, position: Row) -> None:
        self._log, self._position = log, position
        # The time and digest of each entry that no turn has claimed.
        self._window: list[tuple[float, str]] = position.setdefault("window", [])

    def _entries(self) -> Iterator[tuple[float, str]]:
        for is_entry, lines in groupby(self._log.lines(), lambda line: line.startswith("+")):
            if is_entry:
                yield self._position.get("typed_at", 0), _digest(_joined(line[1:] for line in lines))
            else:
                for line in lines:
                    self._position["typed_at"] = seconds(line[2:], self._position.get("typed_at", 0))

    def _fill(self) -> None:
        self._window += islice(self._entries(), _WINDOW - len(self._window))
        self._log.save()

    def drop_before(self, time: float) -> None:
        self._fill()
        while self._window and self._window[0][0] < time:
            self._position["previous"] = self._window.pop(0)[1]
            if not self._window:
                self._fill()

    def claim(self, turn: str, not_before: float) -> float | None:
        """When the turn was typed, if it was."""
        self._fill()
        digest = _digest(turn)
        matches = [n for n, (_, each) in enumerate(self._window) if each == digest]
        # The same words twice in a row are stored once.
        if digest == self._position.get("previous") and not (matches and self._is_next(matches[0], not_before)):
            return not_before
        if not matches:
            return None
        index = next((n for n in matches if self._window[n][0] >= not_before), matches[-1])
        time, self._position["previous"] = self._window.pop(index)
        del self._window[: max(0, index - _WINDOW // 2)]
        return time

    def _is_next(self, index: int, time: float) -> bool:
        """Whether no turn but a short answer could lie between that time and this entry."""
        return all(digest in _ANSWERS for at, digest in self._window[:index] if at > time)

    def next_after(self, time: float) -> float | None:
        return next((at for at, _ in self._window if at > time), None)


def _digest(text: str) -> str:
    """Of the two ends, which is all that is kept of a long paste."""
    text = as_logged(text)
    return ids.digest(text[:10_000] + text[-10_000:], 12)


_ANSWERS = {_digest(answer) for answer in ("", "y", "n", "a", "s", "d", "yes", "no")}


class _Chats:
    def __init__(self, root: str, path: str, inputs: _Inputs, position: Row) -> None:
        self._root, self._path, self._inputs, self._position = root, path, inputs, position
        self._modified = os.path.getmtime(path)

    def messages(self, kind: str, lines: Iterable[str]) -> Iterator[Message]:
        position = self._position
        if kind == "start":
            *_, line = lines
            started = seconds(line.removeprefix(STARTED).strip())
            position.update(chat=conversation_of(self._path, line), is_banner=True, is_scripted=False)
            if 0 < started <= self._modified:
                position["time"] = started
                self._inputs.drop_before(started)
        elif kind == "notice":
            # The banner repeats the command line.
            for line in lines if position.get("is_banner") else ():
                position["is_banner"] &= not line.startswith("> Aider v")
                position["is_scripted"] |= position["is_banner"] and is_scripted(line)
        elif kind == "user":
            position.update(is_banner=False, count=position.get("count", 0) + 1)
            turn, before = _joined(line[5:-2] for line in lines), position.get("time", 0)
            if not is_command(turn) and (time := self._inputs.claim(turn, before)) is not None:
                position.update(time=time, repeats=position.get("repeats", 0) + 1 if time == before else 0)
                yield self._message("user", turn, is_dated=time != before)
        elif reply := MARKER.sub("", _joined(lines)).strip():
            yield self._message("assistant", reply, is_dated=False)

    def _message(self, role: Role, text: str, *, is_dated: bool) -> Message:
        position = self._position
        time = position.get("time", 0)
        # Without the chat's name, so that it survives the trimming of the file.
        key = f"{time}:{position.get('repeats', 0)}:{role}:{ids.digest(text, 16)}"
        conversation = position.get("chat") or conversation_of(self._path, "")
        between = None if is_dated else (time, self._inputs.next_after(time) or self._modified)
        scripted = position.get("is_scripted", False)
        time = time or self._modified
        return Message(conversation, key, role, text, time, self._root, scripted=scripted, between=between)

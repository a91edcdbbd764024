"""Reads turns and save markers from Aider's chat history."""

import json
import os
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from sla.runtime.protocol import Said
from sla.store.facts import TYPES
from sla.store.scopes import NAMES

from .chats import sources
from .syntax import MARKER, STARTED, as_logged, conversation_of, is_command, is_scripted, kind_of

__all__ = ["latest_conversation", "read_feed", "sources"]

_EDIT = re.compile(r"(?ms)^<{5,9} SEARCH.*?^>{5,9} REPLACE")
_FENCED = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,}).*?^[ \t]*\1[`~]*[ \t]*$")
_TAIL_BYTES = 2_000_000


def _tail(path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
        return file.read().decode("utf-8", "replace").replace("\r\n", "\n").split("\n")


def _latest_chat(feed: dict[str, Any]) -> str:
    return next((line for line in reversed(_tail(feed["path"])) if line.startswith(STARTED)), "")


def latest_conversation(feed: dict[str, Any]) -> str:
    return conversation_of(feed["path"], _latest_chat(feed))


def read_feed(text: str, feed: dict[str, Any], state: dict[str, Any]) -> Iterator[Said]:
    """`state` carries the current chat and its count of turns from one read to the next."""
    typed, read_up_to, is_old = _typed(feed["typed"]), state.get("chat", "") if state.get("rewound") else "", False
    if STARTED not in text:
        state.setdefault("chat", _latest_chat(feed))
    for kind, group in groupby(text.replace("\r\n", "\n").split("\n"), kind_of):
        lines = list(group)
        if kind == "start":
            state.update(chat=lines[-1], turns=0, is_banner=True, is_scripted=False)
            # Someone trimmed the history, perhaps to be rid of a fact. Its old chats are not learned again.
            is_old = lines[-1] <= read_up_to
        conversation = conversation_of(feed["path"], state.get("chat", ""))
        for line in lines if kind == "notice" else ():
            if line.startswith("> Aider v"):
                state["is_banner"] = False
            if state.get("is_banner") and is_scripted(line):
                state["is_scripted"] = True
        if kind == "user" and not is_old:
            turn = "\n".join(line[5:-2] for line in lines)
            if not is_command(turn) and " ".join(turn.split()) in typed:
                state["turns"] = state.get("turns", 0) + 1
                yield Said(conversation, text=turn, key=str(state["turns"]), scripted=state.get("is_scripted", False))
        elif kind == "reply" and not is_old:
            for marker in MARKER.finditer(_FENCED.sub("", _EDIT.sub("", "\n".join(lines)))):
                yield Said(conversation, save=_parse(marker[1]))


def _parse(text: str) -> object:
    """Forgiving, because this model never hears of an error and cannot try again."""
    repaired = re.sub(r'\\(["\\/nrtu])|\\', lambda match: match[0] if match[1] else "\\\\", text)
    for attempt in (text, re.sub(r",\s*([]}])", r"\1", repaired)):
        try:
            save = json.loads(attempt, strict=False)
            break
        except (ValueError, RecursionError):
            continue
    else:
        save = dict(re.findall(r'(?s)"(\w+)"\s*:\s*"(.*?)"(?=\s*(?:,\s*"\w+"\s*:|,?\s*\}\s*$))', text))
    known = {"type": TYPES, "scope": NAMES}
    save = {key: value for key, value in save.items() if key not in known or value in known[key]}
    return {**save, "style": str(save.get("style")).lower() == "true"}


def _typed(path: str) -> set[str]:
    """A reply can imitate a user's line in the chat history, but it cannot write to the input history."""
    groups = groupby(_tail(path), lambda line: line.startswith("+"))
    return {as_logged(" ".join(line[1:] for line in group)) for is_entry, group in groups if is_entry}

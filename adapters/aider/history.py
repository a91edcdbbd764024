"""Reads turns and save markers from Aider's chat history."""

import json
import os
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from sla.agents.event import Said
from sla.core import ids

_STARTED = "# aider chat started at "
_MARKER = re.compile(r"(?ms)^[ \t]*<!--\s*sla:?\s*(\{(?:(?!<!--).){0,8000}?\})\s*-->")
_FENCED = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1[`~]*[ \t]*$|\Z)|^<{5,9} SEARCH.*?^>{5,9} REPLACE")
_TYPED_TAIL_BYTES = 2_000_000


def _kind(line: str) -> str:
    """Aider ends its own lines with two spaces, which tells them from a heading or a quote in a reply."""
    if line.startswith(_STARTED):
        return "start"
    if line.endswith("  ") and line.startswith(("#### ", ">")):
        return "user" if line[0] == "#" else "notice"
    return "reply"


def read_feed(text: str, feed: dict[str, Any], state: dict[str, Any]) -> Iterator[Said]:
    """`state` carries the current chat and its count of turns from one read to the next."""
    typed = _typed(feed["typed"])
    for kind, group in groupby(text.replace("\r\n", "\n").split("\n"), _kind):
        lines = list(group)
        if kind == "start":
            state.update(chat=lines[-1], turns=0)
        conversation = ids.digest(feed["path"] + state.get("chat", ""), 16)
        if kind == "user":
            turn = "\n".join(line[5:-2] for line in lines)
            # `/ask why` is logged again as `why`, so commands are skipped and their text is still seen.
            if not turn.startswith(("/", "!")) and " ".join(turn.split()) in typed:
                state["turns"] = state.get("turns", 0) + 1
                yield Said(conversation, text=turn, key=str(state["turns"]))
        elif kind == "reply":
            for marker in _MARKER.finditer(_FENCED.sub("", "\n".join(lines))):
                yield Said(conversation, save=_parse(marker[1]))


def _parse(text: str) -> object:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text


def _typed(path: str) -> set[str]:
    """A reply can imitate a user's line in the chat history, but it cannot write to the input history."""
    if not os.path.isfile(path):
        return set()
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TYPED_TAIL_BYTES))
        lines = file.read().decode("utf-8", "replace").split("\n")
    groups = groupby(lines, lambda line: line.startswith("+"))
    entries = [" ".join(" ".join(line[1:] for line in group).split()) for is_entry, group in groups if is_entry]
    return {*entries, *(re.sub(r"^/(?:ask|code|architect|context) ", "", entry) for entry in entries)}

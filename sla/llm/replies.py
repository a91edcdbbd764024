"""Finds `{"operations": [...]}` in what a model wrote, in linear time."""

import json
import re
from collections import deque
from collections.abc import Iterator

_OPENING = re.compile(r"""(?:\[\s*+)?\{\s*+(?:["']|\w++\s*+:)""")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}\[\]]', re.DOTALL)
# Each candidate is looked up in the prompt, so their number is bounded.
_MOST_CANDIDATES = 16
_CONTEXT_LETTERS = 20


class UnusableError(Exception):
    """Its message completes "The reply ..."."""


def without_echo(text: str, prompt: str) -> str:
    return text.replace("\r\n", "\n").replace(prompt.replace("\r\n", "\n").strip(), "")


def operations(text: str, prompt: str) -> list[object]:
    text = without_echo(text, prompt).strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2]
    spans = deque((span for span in _blocks(text) if "operations" in text[slice(*span)]), _MOST_CANDIDATES)
    said = _letters(prompt)
    found = [_parse(text[start:end]) for start, end in spans if not _is_echo(text, start, end, said)]
    if not found:
        raise UnusableError('held no {"operations": [...]} of its own' if text else "was empty, or only the prompt")
    # A model that corrects itself ends on what it means, but an empty list at the end may be a mere remark.
    if any(found) and not found[-1]:
        raise UnusableError("held two answers that disagree")
    return found[-1]


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    """The outermost objects. One that is never closed takes the rest, so nothing inside it passes for an answer."""
    end = 0
    while opening := _OPENING.search(text, end):
        depth, end = 0, len(text)
        for token in _TOKEN.finditer(text, opening.start()):
            depth += {"{": 1, "[": 1, "}": -1, "]": -1}.get(token[0], 0)
            if not depth:
                end = token.end()
                break
        yield opening.start(), end


def _letters(text: str) -> str:
    """What survives wrapping, indenting and quoting."""
    return re.sub(r"[^\w{}\[\]]+", "", text)


def _is_echo(text: str, start: int, end: int, said: str) -> bool:
    block = _letters(text[start:end])
    if block not in said:
        return False
    if not re.fullmatch(r'\{\s*"operations"\s*:\s*\[\s*\]\s*\}', text[start:end]):
        return block.endswith(("}", "]"))
    # The empty answer is also an honest one. It is an echo only amid the prompt's own words.
    before = _letters(text[max(start - 200, 0) : start])[-_CONTEXT_LETTERS:]
    after = _letters(text[end : end + 200])[:_CONTEXT_LETTERS]
    sides = (before + block, block + after)
    return any(len(side) >= len(block) + _CONTEXT_LETTERS // 2 and side in said for side in sides)


def _parse(block: str) -> list[object]:
    try:
        # The round trip replaces half a surrogate pair, which could be written to no file.
        value = json.loads(json.dumps(json.loads(block, strict=False), ensure_ascii=False).encode("utf-8", "replace"))
    except (ValueError, RecursionError):
        raise UnusableError("was broken or cut-off JSON") from None
    found = value.get("operations") if isinstance(value, dict) else None
    if not isinstance(found, list):
        raise UnusableError('was JSON, but not {"operations": [...]}')
    return found

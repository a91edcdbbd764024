"""Finds `{"operations": [...]}` in what a model wrote, in linear time."""

import json
import re
from collections import deque
from collections.abc import Iterator

_OPENING = re.compile(r"""(?:\[\s*+)?\{\s*+(?:["']|\w++\s*+:)""")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}\[\]]', re.DOTALL)
_EMPTY_REPLY = re.compile(r'\{\s*"operations"\s*:\s*\[\s*\]\s*\}')
_DEPTH_CHANGE = {"{": 1, "[": 1, "}": -1, "]": -1}
# Each candidate is searched for in the prompt, so only the last few are considered.
_MAX_CANDIDATES = 16
_CONTEXT_LETTERS = 20


class UnusableError(Exception):
    """The reply holds no usable list of operations. The message completes the sentence "The reply ..."."""


def without_echo(text: str, prompt: str) -> str:
    """Removes the prompt from the output of a program that prints it back."""
    prompt = prompt.replace("\r\n", "\n").strip()
    return text.replace("\r\n", "\n").replace(prompt, "")


def operations(text: str, prompt: str) -> list[object]:
    """Returns the last list of operations that the model wrote itself, and did not copy from the prompt."""
    text = without_echo(text, prompt).strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2]
    if not text:
        raise UnusableError("was empty, or only the prompt")

    candidates: deque[tuple[int, int]] = deque(maxlen=_MAX_CANDIDATES)
    for start, end in _outermost_objects(text):
        if "operations" in text[start:end]:
            candidates.append((start, end))
    prompt_letters = _letters(prompt)
    answers = [_parse(text[start:end]) for start, end in candidates if not _is_echo(text, start, end, prompt_letters)]
    if not answers:
        raise UnusableError('held no {"operations": [...]} of its own')
    # A model that corrects itself puts its real answer last, but an empty list at the end may be only a remark.
    if any(answers) and not answers[-1]:
        raise UnusableError("held two answers that disagree")
    return answers[-1]


def _outermost_objects(text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each. One that is never closed runs to the end, so no part of it is accepted."""
    end = 0
    while opening := _OPENING.search(text, end):
        depth = 0
        end = len(text)
        for token in _TOKEN.finditer(text, opening.start()):
            depth += _DEPTH_CHANGE.get(token[0], 0)
            if depth == 0:
                end = token.end()
                break
        yield opening.start(), end


def _letters(text: str) -> str:
    """Keeps only word characters and brackets, so that a copy matches even if it was wrapped, indented or quoted."""
    return re.sub(r"[^\w{}\[\]]+", "", text)


def _is_echo(text: str, start: int, end: int, prompt_letters: str) -> bool:
    """Whether this part of the text was copied from the prompt."""
    block = _letters(text[start:end])
    if block not in prompt_letters:
        return False
    if not _EMPTY_REPLY.fullmatch(text[start:end]):
        return block.endswith(("}", "]"))
    # An empty list is also a valid answer, so it counts as copied only if the words next to it are copied too.
    before = _letters(text[max(start - 200, 0) : start])[-_CONTEXT_LETTERS:]
    after = _letters(text[end : end + 200])[:_CONTEXT_LETTERS]
    enough = _CONTEXT_LETTERS // 2
    if len(before) >= enough and before + block in prompt_letters:
        return True
    return len(after) >= enough and block + after in prompt_letters


def _parse(block: str) -> list[object]:
    try:
        value = json.loads(block, strict=False)
        # The round trip replaces lone surrogates, which cannot be written to a UTF-8 file.
        value = json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except (ValueError, RecursionError):
        raise UnusableError("was broken or cut-off JSON") from None
    found = value.get("operations") if isinstance(value, dict) else None
    if not isinstance(found, list):
        raise UnusableError('was JSON, but not {"operations": [...]}')
    return found

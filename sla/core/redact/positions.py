"""Finds the secrets that stand where a URL, a header, a command or a statement takes one."""

import re

from sla.core.redact import values
from sla.core.redact.secret import Secret
from sla.runtime import screening


def find(text: str, lowered: str) -> list[Secret]:
    found = []
    for pattern, kind in screening.position_patterns(lowered):
        found += _matches(pattern, text, kind)
    return found


def _matches(pattern: str, text: str, kind: str) -> list[Secret]:
    found = []
    for match in re.finditer(pattern, text, re.ASCII):
        start, end = match.span(match.lastgroup or 0)
        if text[start] in "\"'":
            start, end = start + 1, end - 1
        elif end == match.end():
            end = start + len(values.strip_punctuation(text[start:end]))
        placement = values.LITERAL if match.lastgroup == "value" else values.NEARBY
        secret = values.judge(text, start, end, kind, placement)
        if secret:
            found.append(secret)
    return found

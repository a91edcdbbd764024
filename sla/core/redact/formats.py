"""Finds tokens and keys that have a known format, such as a GitHub token or a PEM private key."""

import re

from sla.core.redact import values
from sla.core.redact.secret import Secret
from sla.runtime import screening


def find(text: str, lowered: str) -> list[Secret]:
    found = []
    for pattern in screening.token_patterns(lowered):
        found += _matches(pattern, text)
    return found


def _matches(pattern: str, text: str) -> list[Secret]:
    found = []
    for match in re.finditer(pattern, text, re.ASCII):
        start, end = match.span(match.lastgroup or 0)
        token = text[start:end]
        if token.startswith("-----"):
            # Code that handles keys has the two marker lines with no key between them.
            if re.search(r"[A-Za-z0-9+/]{16}", token):
                has_full_line = bool(re.search(r"[A-Za-z0-9+/]{40}", token))
                found.append(Secret(start, end, looks_real=has_full_line))
        elif not values.is_dummy_token(token):
            found.append(Secret(start, end, looks_real=not values.is_sample_token(token)))
    return found

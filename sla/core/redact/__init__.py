"""Finds secrets in text, and masks them before the text is written or sent anywhere.

A secret is found in one of four ways:

- `formats`: it has the form of a known token, whatever stands around it.
- `positions`: it stands where a URL or a command takes a password.
- `named`: it is given to a telling name. `names` judges the name, and `prose` and `tables` look for its value in
  sentences and in tables.
- `unnamed`: it is long and random, and nothing says that it is an id or a digest.

The last three only say where a secret could be. `values` judges what is there, so code and placeholders stay.

This runs on every prompt. So each way first looks for its hints with string methods, and an ordinary prompt never
imports `re`. Every pattern reads a bounded stretch or never backtracks, which keeps the time linear.
"""

from __future__ import annotations

from sla.core.redact import formats, names, positions, unnamed
from sla.core.redact.secret import MASK, Secret

__all__ = ["MASK", "Secret", "credentials", "find", "mask", "redact"]

_MAX_PASSES = 4


def redact(text: str) -> str:
    # A mask can be shorter than its secret, which may bring another value within reach of a name.
    for _ in range(_MAX_PASSES):
        secrets = find(text)
        if not secrets:
            break
        text = mask(text, secrets)
    return text


def find(text: str) -> list[Secret]:
    """The secrets in order of position. None overlaps another."""
    return _merged(_announced(text) + unnamed.find(text))


def _announced(text: str) -> list[Secret]:
    # Only this one letter grows when it is lower-cased, which would shift every position after it.
    lowered = text.replace("İ", "I").lower()
    found = formats.find(text, lowered) + positions.find(text, lowered)
    telling = names.find(text, lowered)
    if telling:
        from sla.core.redact import named, tables

        found += named.find(text, telling) + tables.find(text, telling)
    return found


def credentials(text: str) -> list[Secret]:
    """The secrets that look real, and not like the weak passwords and sample keys of documentation."""
    return [secret for secret in _merged(_announced(text)) if secret.looks_real]


def mask(text: str, secrets: list[Secret]) -> str:
    pieces, position = [], 0
    for secret in secrets:
        pieces += [text[position : secret.start], MASK]
        position = secret.end
    return "".join(pieces) + text[position:]


def _merged(found: list[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda each: each.start):
        if merged and secret.start < merged[-1].end:
            merged[-1].end = max(merged[-1].end, secret.end)
            merged[-1].looks_real |= secret.looks_real
        else:
            merged.append(secret)
    return merged

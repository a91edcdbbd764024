"""Finds secrets in text, and masks them before the text is written or sent anywhere.

A secret is found in one of four ways:

- `formats`: it has the form of a known token, whatever stands around it.
- `positions`: it stands where a URL or a command takes a password.
- `named`: it is given to a sensitive name. `secret_names` judges the name, and `prose` and `tables` look for its value
  in sentences and in tables.
- `unnamed`: it is long and random, and nothing says that it is an id or a digest.

The last three only say where a secret could be. `values` judges what is there, so code and placeholders stay.

Cheap string tests in `sla.runtime.screening`, which the hook shares, decide which patterns are worth running. Every
pattern reads a bounded stretch or never backtracks, which keeps the time linear.
"""

from sla.core.redact import formats, named, positions, tables, unnamed
from sla.core.redact.secret import MASK, Secret
from sla.runtime import secret_names
from sla.runtime.screening import lower_in_place

__all__ = ["GAP", "MASK", "Secret", "credentials", "find", "mask", "redact", "redact_ends"]

# Replaces the middle of a text that is too long.
GAP = "\n[...]\n"
# `redact_ends` judges at most this many sensitive names at each end of a long text.
MAX_NAMES = 400
_MAX_PASSES = 4
# A secret and the name or prefix that identifies it are closer than this, except in a private key or a table.
_MARGIN = 2_000


def redact(text: str) -> str:
    """Return the text with each secret replaced by `MASK`."""
    # A mask can be shorter than its secret, which may bring another value within reach of a name.
    for _ in range(_MAX_PASSES):
        secrets = find(text)
        if not secrets:
            break
        text = mask(text, secrets)
    return text


def redact_ends(text: str, length: int) -> str:
    """Redact in bounded time. A long text keeps about `length` characters at each end, and loses its middle."""
    if len(text) <= length:
        return redact(text)
    lowered = lower_in_place(text)
    names = secret_names.find(text, lowered)
    # The time goes to judging the values of names, so an end that is crowded with names is kept shorter.
    if len(names) > 2 * MAX_NAMES:
        length = min(length, names[MAX_NAMES].start, len(text) - names[-MAX_NAMES].start)
    longest_whole = 2 * (length + _MARGIN)
    if len(text) > longest_whole:
        # A private key or a table can start in the middle and reach into an end, so those are masked before the cut.
        text = mask(text, _merged(formats.find(text, lowered) + tables.find(text, names)))
    if len(text) <= longest_whole:
        return redact(text)
    # A cut can part a secret from its name, so the margin beside each cut is read and then dropped.
    head = redact(text[: length + _MARGIN])
    tail = redact(text[-(length + _MARGIN) :])
    return head[:-_MARGIN] + GAP + tail[_MARGIN:]


def find(text: str) -> list[Secret]:
    """Return the secrets in order of position. No two overlap."""
    if not text:
        return []
    return _merged(_find_by_format_or_context(text) + unnamed.find(text))


def _find_by_format_or_context(text: str) -> list[Secret]:
    lowered = lower_in_place(text)
    found = formats.find(text, lowered) + positions.find(text, lowered)
    names = secret_names.find(text, lowered)
    if names:
        found += named.find(text, names) + tables.find(text, names)
    return found


def credentials(text: str) -> list[Secret]:
    """Return the secrets that look real, leaving out the weak passwords and sample keys of documentation."""
    return [secret for secret in _merged(_find_by_format_or_context(text)) if secret.looks_real]


def mask(text: str, secrets: list[Secret]) -> str:
    pieces = []
    position = 0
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

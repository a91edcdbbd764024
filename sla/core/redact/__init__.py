"""Finds secrets in text, and masks them before the text is written or sent anywhere.

A secret is found in one of four ways:

- `formats`: it has the form of a known token, whatever stands around it.
- `positions`: it stands where a URL or a command takes a password.
- `named`: it is given to a telling name. `secret_names` judges the name, and `prose` and `tables` look for its value
  in sentences and in tables.
- `unnamed`: it is long and random, and nothing says that it is an id or a digest.

The last three only say where a secret could be. `values` judges what is there, so code and placeholders stay.

Each way first looks for its hints with string methods, in `sla.runtime.screening`, which the hook shares. Every pattern
reads a bounded stretch or never backtracks, which keeps the time linear.
"""

from sla.core.redact import formats, named, positions, tables, unnamed
from sla.core.redact.secret import MASK, Secret
from sla.runtime import secret_names
from sla.runtime.screening import lower_in_place

__all__ = ["GAP", "MASK", "Secret", "credentials", "find", "mask", "redact", "redact_ends"]

# Stands for the middle of a text that is too long.
GAP = "\n[...]\n"
# At each end of a long text.
MAX_NAMES = 400
_MAX_PASSES = 4
# Wider than the distance between a secret and what gives it away, except in a private key or a table.
_MARGIN = 2_000


def redact(text: str) -> str:
    # A mask can be shorter than its secret, which may bring another value within reach of a name.
    for _ in range(_MAX_PASSES):
        secrets = find(text)
        if not secrets:
            break
        text = mask(text, secrets)
    return text


def redact_ends(text: str, length: int) -> str:
    """As `redact`, in bounded time: a long text keeps about `length` characters at each end, and loses its middle."""
    if len(text) <= length:
        return redact(text)
    lowered = lower_in_place(text)
    telling = secret_names.find(text, lowered)
    # The time goes to judging the values of names, so an end that is crowded with names is kept shorter.
    if len(telling) > 2 * MAX_NAMES:
        length = min(length, telling[MAX_NAMES].start, len(text) - telling[-MAX_NAMES].start)
    longest_whole = 2 * (length + _MARGIN)
    if len(text) > longest_whole:
        # These can reach from the middle into an end.
        text = mask(text, _merged(formats.find(text, lowered) + tables.find(text, telling)))
    if len(text) <= longest_whole:
        return redact(text)
    # A cut can part a secret from its name, so the margin beside each cut is read and then dropped.
    head = redact(text[: length + _MARGIN])
    tail = redact(text[-(length + _MARGIN) :])
    return head[:-_MARGIN] + GAP + tail[_MARGIN:]


def find(text: str) -> list[Secret]:
    """The secrets in order of position. None overlaps another."""
    if not text:
        return []
    return _merged(_announced(text) + unnamed.find(text))


def _announced(text: str) -> list[Secret]:
    lowered = lower_in_place(text)
    found = formats.find(text, lowered) + positions.find(text, lowered)
    telling = secret_names.find(text, lowered)
    if telling:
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

"""Ids, digests and times."""

import os
import time

from sla.runtime import stdlib

_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_SYMBOLS = _LETTERS + "23456789"


def _spell(data: bytes) -> str:
    # A leading letter keeps YAML from reading an id as a number.
    return _LETTERS[data[0] % len(_LETTERS)] + "".join(_SYMBOLS[byte % len(_SYMBOLS)] for byte in data[1:])


def new_id() -> str:
    return _spell(os.urandom(8))


def digest(text: str, length: int = 8) -> str:
    """A hash of the text, in the letters and digits of an id."""
    return _spell(stdlib.hash_bytes(text.encode("utf-8", "surrogatepass"), length))


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))

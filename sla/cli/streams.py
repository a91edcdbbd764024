"""Reads a command's standard input."""

import sys

from sla.core.errors import SlaError


def piped(limit: int, name: str, advice: str) -> bytes:
    """Return all of stdin, which is empty if it is closed. Raise an error if it is longer than the limit."""
    data = sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
    if len(data) > limit:
        raise SlaError(f"{name} is over {limit:,} bytes. {advice}")
    return data

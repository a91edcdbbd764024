"""Reads the agent's JSON from stdin, bounded in size and time."""

from __future__ import annotations

import os
import time

from sla.runtime import stdlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_BYTES = 64_000_000
# The agent has this long to send its input. What it has sent by then is read however late it is.
WAIT_SECONDS = 1.5
_CHUNK = 65_536
_FULL_PIPE = 4_096


def _is_ready(deadline: float) -> bool:
    if os.name == "nt":
        return True  # Pipes cannot be polled there, so the watchdog is the only bound.
    import select

    return bool(select.select([0], [], [], max(0, deadline - time.monotonic()))[0])


def _parse(data: bytearray) -> dict[str, Any]:
    payload = stdlib.json_loads(data.decode("utf-8", "replace").lstrip("\ufeff"))
    if not isinstance(payload, dict):
        raise ValueError("the input is not a JSON object")
    return payload


def read(guest: tuple[str, str, str] | None = None) -> dict[str, Any]:
    """`guest` is the dialect's `GUEST`: an agent that borrows this entry, and may start it without the payload."""
    data, attempts = bytearray(), 0
    deadline = time.monotonic() + WAIT_SECONDS
    while len(data) < MAX_BYTES and _is_ready(deadline) and (chunk := os.read(0, _CHUNK)):
        data += chunk
        if len(chunk) >= _FULL_PIPE:
            # The agent had to wait for room in the pipe, so the delay is not its own.
            deadline = max(deadline, time.monotonic() + WAIT_SECONDS / 3)
        # Some agents never close stdin, so stop as soon as the object is whole.
        if attempts < 3 and chunk.rstrip().endswith(b"}"):
            attempts += 1
            try:
                return _parse(data)
            except ValueError:
                continue
    if not data and guest and guest[0] in os.environ:
        return {guest[1]: os.environ[guest[0]]}
    if len(data) >= MAX_BYTES:
        raise ValueError(f"the input is over {MAX_BYTES:,} bytes")
    return _parse(data)

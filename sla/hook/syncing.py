"""Starts a detached sync of this profile, at a bounded rate."""

import os
import time

from sla.core import files, off, paths
from sla.hook import background

SECONDS_BETWEEN_STARTS = 120
SECONDS_BETWEEN_CHANGES = 30


def start_if_due(*, after_change: bool = False) -> None:
    """Each occasion has its own clock, so that the sync at a conversation's start does not hold up its lessons."""
    if not os.path.exists(paths.profile("sync", "remote.json")) or off.is_off():
        return
    clock = paths.profile("sync", "started-by-change" if after_change else "started-by-conversation")
    try:
        age = time.time() - os.path.getmtime(clock) if os.path.exists(clock) else -1
        if not 0 <= age < (SECONDS_BETWEEN_CHANGES if after_change else SECONDS_BETWEEN_STARTS):
            files.replace(clock, b"")
            background.sync()
    except OSError:
        pass  # Where the home cannot be written, a sync could not run either.

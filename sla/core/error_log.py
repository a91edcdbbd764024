"""Logs of limited size for what happens in the background. `sla doctor` reads the log of faults."""

import os
import time

from sla.core import version
from sla.core.redact import redact
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile

MAX_BYTES = 64_000


def path(profile: Profile, log: str = "faults") -> str:
    return profile.working_path("logs", f"{log}.log")


def record(profile: Profile, source: str, error: BaseException | str, log: str = "faults") -> None:
    """Add a redacted line to one of the profile's logs. A failure to write it is ignored."""
    message = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
    # A source can hold a conversation's id, which is whatever the agent sent.
    source, message = (" ".join(redact(text[:2000]).split())[:400] for text in (source, message))
    line = f"{ids.timestamp()} {source}: {message}\n"
    try:
        if not os.path.isdir(paths.home()) or version.is_newer():
            return
        files.make_folders(os.path.dirname(path(profile, log)))
        if os.path.exists(path(profile, log)) and os.path.getsize(path(profile, log)) > MAX_BYTES:
            os.replace(path(profile, log), path(profile, log) + ".old")
        files.append(path(profile, log), line.encode("utf-8", "replace"))
    except OSError:
        pass


def recent(profile: Profile, seconds: int = 86_400) -> list[str]:
    """The lines of the log of faults from the last `seconds`."""
    since = ids.timestamp(time.time() - seconds)
    lines = (files.read_text(path(profile) + ".old") + files.read_text(path(profile))).splitlines()
    return [line for line in lines if line >= since]

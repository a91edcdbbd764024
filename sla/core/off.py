"""Runs of an agent that sla must not learn from: those with `SLA_OFF` set, and its own calls to a model.

They are noted, so that what they leave behind is never read later either.
"""

import os

from sla.runtime import files, ids
from sla.runtime.paths import Profile

# Set for every process that sla starts to ask a model.
OWN_CALL_VARIABLE = "SLA_REVIEW"


def is_own_call() -> bool:
    return os.environ.get(OWN_CALL_VARIABLE, "") not in ("", "0")


def is_off() -> bool:
    return os.environ.get("SLA_OFF", "").lower() not in ("", "0", "false", "no")


def mark(profile: Profile, subject: str) -> str:
    """The subject is a conversation, or a folder of notes that such a run may be writing to."""
    return profile.path("off", ids.digest(subject, 16))


def silence(profile: Profile, subject: str) -> None:
    if subject:
        files.make_folders(os.path.dirname(mark(profile, subject)))
        files.append(mark(profile, subject), b"")


def is_silenced(profile: Profile, subject: str) -> bool:
    return bool(subject) and os.path.exists(mark(profile, subject))

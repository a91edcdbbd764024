"""Runs of an agent with `SLA_OFF` set. They are noted, so that what they leave behind is never read later either."""

import os

from sla.core import files, ids, paths


def is_off() -> bool:
    return os.environ.get("SLA_OFF", "").lower() not in ("", "0", "false", "no")


def mark(subject: str) -> str:
    """The subject is a conversation, or a folder of notes that such a run may be writing to."""
    return paths.profile("off", ids.digest(subject, 16))


def silence(subject: str) -> None:
    if subject:
        files.make_folders(os.path.dirname(mark(subject)))
        files.append(mark(subject), b"")


def is_silenced(subject: str) -> bool:
    return bool(subject) and os.path.exists(mark(subject))

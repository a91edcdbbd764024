"""Runs of an agent with `SLA_OFF` set. They are noted, so that their transcripts are never read later either."""

import os

from sla.core import files, ids, paths


def is_off() -> bool:
    return os.environ.get("SLA_OFF", "").lower() not in ("", "0", "false", "no")


def _mark(conversation: str) -> str:
    return paths.profile("off", ids.digest(conversation, 16))


def silence(conversation: str) -> None:
    if conversation:
        files.make_folders(os.path.dirname(_mark(conversation)))
        files.append(_mark(conversation), b"")


def is_silenced(conversation: str) -> bool:
    return bool(conversation) and os.path.exists(_mark(conversation))

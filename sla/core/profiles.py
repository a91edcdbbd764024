"""Which profiles there are, what one may be called, and which of them a conversation belongs to."""

from __future__ import annotations

import os

from sla.core import off
from sla.core.errors import SlaError
from sla.runtime import files, ids, paths
from sla.runtime.paths import Profile

MAX_NAME = 40
# Windows takes these for devices in any folder.
_DEVICES = ("con", "prn", "aux", "nul")
_NUMBERED_DEVICES = ("com", "lpt")


def rejection_reason(name: str) -> str:
    """A name is a folder's, so it must be one and the same on every file system."""
    plain = name.replace("-", "").replace("_", "")
    if not (name.isascii() and name[:1].isalnum() and plain.isalnum() and name == name.lower()):
        return "use the letters a to z, digits, - and _, and start with a letter or a digit"
    if len(name) > MAX_NAME:
        return f"use at most {MAX_NAME} characters"
    if name in _DEVICES or (name[:-1] in _NUMBERED_DEVICES and name[-1].isdigit()):
        return "Windows reserves that name, so choose another"
    return ""


def name_of(given: str) -> str:
    """`Work` and `work` are one profile."""
    name = given.strip().lower() if given.isascii() else given
    if rejection := rejection_reason(name):
        raise SlaError(f"{given[:80]!r} cannot name a profile: {rejection}.")
    return name


def names() -> list[str]:
    """`default` comes first, and is there even before anything is stored in it."""
    others = (name for name in files.names(paths.home("profiles")) if name != paths.DEFAULT_PROFILE)
    is_folder = (name for name in others if os.path.isdir(paths.home("profiles", name)))
    return [paths.DEFAULT_PROFILE, *(name for name in is_folder if not rejection_reason(name))]


def are_several() -> bool:
    return len(names()) > 1


def existing(given: str) -> str:
    """A slip of the hand must neither make a profile nor fall back on another."""
    if (name := name_of(given)) not in names():
        raise SlaError(f"There is no profile {name}. Use one of {', '.join(names())}, or run `sla profile new {name}`.")
    return name


def in_variable() -> str:
    """The name that the variable gives, whether or not there is such a profile."""
    return os.environ.get(paths.PROFILE_VARIABLE, "").strip().lower()


def from_environment() -> str:
    given = os.environ.get(paths.PROFILE_VARIABLE, "")
    try:
        return existing(given) if given.strip() else ""
    except SlaError as error:
        raise SlaError(f"{paths.PROFILE_VARIABLE} is wrong. {error}") from error


def _having(file: str) -> list[str]:
    return [name for name in names() if os.path.exists(paths.home("profiles", name, file))]


def begun_elsewhere(profile: Profile, agent: str, conversation: str) -> str:
    """The other profile whose memory this conversation's model holds, if any."""
    found = _having(paths.conversation_file(agent, conversation)) if conversation and are_several() else []
    return found[0] if found and profile.name not in found else ""


def _mark(kind: str, conversation: str) -> str:
    return os.path.join(kind, ids.digest(conversation, 16))


def _note(profile: Profile, kind: str, conversation: str) -> bool:
    path = profile.path(_mark(kind, conversation))
    if is_new := bool(conversation) and not os.path.exists(path):
        files.make_folders(os.path.dirname(path))
        files.append(path, b"")
    return is_new


def note_stray(profile: Profile, conversation: str) -> bool:
    """It began in another profile, so this one never reads it. Returns whether that is news."""
    return _note(profile, "strays", conversation)


def is_stray(profile: Profile, conversation: str) -> bool:
    return os.path.exists(profile.path(_mark("strays", conversation)))


def note_homeless(profile: Profile, conversation: str) -> None:
    """It runs in the home folder, and so has no project to tell later whose it was."""
    _note(profile, "homeless", conversation)


def may_read(profile: Profile, conversation: str, *, is_homeless: bool) -> bool:
    # A run with SLA_OFF binds no folder, so its mark may lie in another profile than the one that is bound later.
    if _having(os.path.relpath(off.mark(profile, conversation), profile.folder)):
        return False
    if is_homeless and (_having(_mark("homeless", conversation)) or [paths.DEFAULT_PROFILE]) != [profile.name]:
        return False
    return not is_stray(profile, conversation)

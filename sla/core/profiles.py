"""Lists profiles, checks their names, and tracks which profile each conversation belongs to."""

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
    """What to change if this cannot name a profile, or an empty string. It must be a folder name on every system."""
    plain = name.replace("-", "").replace("_", "")
    if not (name.isascii() and name[:1].isalnum() and plain.isalnum() and name == name.lower()):
        return "use the letters a to z, digits, - and _, and start with a letter or a digit"
    if len(name) > MAX_NAME:
        return f"use at most {MAX_NAME} characters"
    if name in _DEVICES or (name[:-1] in _NUMBERED_DEVICES and name[-1].isdigit()):
        return "Windows reserves that name, so choose another"
    return ""


def name_of(given: str) -> str:
    """The valid name for what the user typed. Case is ignored, so `Work` and `work` are one profile."""
    name = given.strip().lower() if given.isascii() else given
    rejection = rejection_reason(name)
    if rejection:
        raise SlaError(f"{given[:80]!r} cannot name a profile: {rejection}.")
    return name


def names() -> list[str]:
    """The names of all profiles. `default` comes first, and exists even before anything is stored in it."""
    found = [paths.DEFAULT_PROFILE]
    for name in files.names(paths.home("profiles")):
        if name != paths.DEFAULT_PROFILE and os.path.isdir(paths.home("profiles", name)) and not rejection_reason(name):
            found.append(name)
    return found


def are_several() -> bool:
    return len(names()) > 1


def existing(given: str) -> str:
    """The name of the profile that the user typed. It must exist, so that a typo does not make or pick another."""
    name = name_of(given)
    if name not in names():
        raise SlaError(f"There is no profile {name}. Use one of {', '.join(names())}, or run `sla profile new {name}`.")
    return name


def in_variable() -> str:
    """The name in SLA_PROFILE, whether or not there is such a profile."""
    return os.environ.get(paths.PROFILE_VARIABLE, "").strip().lower()


def from_environment() -> str:
    """The existing profile that SLA_PROFILE names, or an empty string if the variable is not set."""
    given = os.environ.get(paths.PROFILE_VARIABLE, "")
    try:
        return existing(given) if given.strip() else ""
    except SlaError as error:
        raise SlaError(f"{paths.PROFILE_VARIABLE} is wrong. {error}") from error


def _profiles_with(file: str) -> list[str]:
    return [name for name in names() if os.path.exists(paths.home("profiles", name, file))]


def begun_elsewhere(profile: Profile, agent: str, conversation: str) -> str:
    """The name of the other profile in which this conversation began, or an empty string."""
    if not (conversation and are_several()):
        return ""
    owners = _profiles_with(paths.conversation_file(agent, conversation))
    if not owners or profile.name in owners:
        return ""
    return owners[0]


def _mark(kind: str, conversation: str) -> str:
    return os.path.join(kind, ids.digest(conversation, 16))


def _note(profile: Profile, kind: str, conversation: str) -> bool:
    path = profile.path(_mark(kind, conversation))
    if not conversation or os.path.exists(path):
        return False
    files.make_folders(os.path.dirname(path))
    files.append(path, b"")
    return True


def note_stray(profile: Profile, conversation: str) -> bool:
    """Mark a conversation that began in another profile, so this one never reads it. Returns False if it was marked."""
    return _note(profile, "strays", conversation)


def is_stray(profile: Profile, conversation: str) -> bool:
    return os.path.exists(profile.path(_mark("strays", conversation)))


def note_outside_project(profile: Profile, conversation: str) -> None:
    """Mark a conversation in the home folder as this profile's, since no project will tell later whose it was."""
    _note(profile, "homeless", conversation)


def may_read(profile: Profile, conversation: str, *, has_no_project: bool) -> bool:
    """Whether the profile may read this conversation's transcript."""
    # A run with SLA_OFF binds no folder, so its mark may lie in another profile than the one that is bound later.
    if _profiles_with(os.path.relpath(off.mark(profile, conversation), profile.folder)):
        return False
    if has_no_project:
        owners = _profiles_with(_mark("homeless", conversation)) or [paths.DEFAULT_PROFILE]
        if owners != [profile.name]:
            return False
    return not is_stray(profile, conversation)

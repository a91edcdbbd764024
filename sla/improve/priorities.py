"""Reads the user's priorities file, which extends or replaces the built-in instructions on what to look for."""

import os
import re

from sla.core import encoding, transaction
from sla.core.errors import ParseError, SlaError
from sla.core.workspace import Workspace
from sla.llm import prompt_text
from sla.runtime import files, paths
from sla.runtime.paths import Profile

MAX_CHARACTERS = 20_000
_MODE = re.compile(r"""(?im)^[^\w\n]{0,9}mode[^\w\n]{0,3}[:=][^\w\n]{0,9}(\w*)[^\w\n#]{0,99}(?:#.*)?$""")


def path(profile: Profile) -> str:
    return profile.path("improve", "priorities.md")


def create(workspace: Workspace) -> None:
    """Creates the file from its template, unless it exists."""
    with transaction.begin(workspace) as txn:
        if not os.path.lexists(path(workspace.profile)):
            txn.commit([transaction.put(path(workspace.profile), paths.template("improve/priorities.md"))])


def read(profile: Profile) -> str:
    if os.path.lexists(path(profile)) and not os.path.isfile(path(profile)):
        raise SlaError(f"{path(profile)} is not a file, or links to none. Fix it, or delete it to get a new one.")
    if os.path.isfile(path(profile)) and os.path.getsize(path(profile)) > 4 * MAX_CHARACTERS:
        raise _too_long(profile)
    try:
        text = encoding.strict_text(files.read(path(profile)) or b"").replace("\r\n", "\n")
    except ParseError:
        raise SlaError(f"{path(profile)} is not UTF-8 text. Save it as UTF-8.") from None
    analysis(profile, text)
    return text


def _too_long(profile: Profile) -> SlaError:
    return SlaError(f"{path(profile)} has over {MAX_CHARACTERS:,} characters, and goes into every call. Shorten it.")


def analysis(profile: Profile, text: str) -> str:
    """Returns the instructions on what to look for, given the file's text. Raises `SlaError` if that is invalid."""
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text)
    modes = {mode.lower() for mode in _MODE.findall(text)}
    if len(modes) > 1:
        raise SlaError(f"{path(profile)} has two modes. Keep one line: `mode: extend` or `mode: replace`.")
    mode = modes.pop() if modes else "extend"
    own = _MODE.sub("", text).strip()
    if mode not in ("extend", "replace"):
        raise SlaError(f"The mode in {path(profile)} is {mode[:40]!r}. Make it `mode: extend` or `mode: replace`.")
    if mode == "replace" and not own:
        raise SlaError(
            f"{path(profile)} replaces the analysis with nothing. Write your own, or make it `mode: extend`."
        )
    if len(own) > MAX_CHARACTERS:
        raise _too_long(profile)
    sections = []
    if mode == "extend":
        sections.append(paths.template("improve/analysis.md").strip())
    if own:
        sections.append(paths.template("improve/own-priorities.md").strip())
        sections.append(prompt_text.tagged("user-priorities", own))
    return "\n\n".join(sections)

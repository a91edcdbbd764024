"""The user's own priorities: one file, which extends or replaces the built-in analysis prompt."""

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
    """Only where there is none, so no upgrade touches the user's."""
    with transaction.begin(workspace) as txn:
        if not os.path.lexists(path(workspace.profile)):
            txn.commit([transaction.put(path(workspace.profile), paths.template("improve/priorities.md"))])


def read(profile: Profile) -> str:
    if os.path.lexists(path(profile)) and not os.path.isfile(path(profile)):
        raise SlaError(f"{path(profile)} is not a file, or links to none. Mend it, or delete it to get a new one.")
    if os.path.isfile(path(profile)) and os.path.getsize(path(profile)) > 4 * MAX_CHARACTERS:
        raise _too_long(profile)
    try:
        text = encoding.strict_text(files.read(path(profile)) or b"").replace("\r\n", "\n")
    except ParseError:
        raise SlaError(f"{path(profile)} is not UTF-8 text. Save it as that.") from None
    analysis(profile, text)
    return text


def _too_long(profile: Profile) -> SlaError:
    return SlaError(f"{path(profile)} has over {MAX_CHARACTERS:,} characters, and goes into every call. Shorten it.")


def analysis(profile: Profile, text: str) -> str:
    """What a model is told to look for."""
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text)
    (mode, *others), own = {each.lower() for each in _MODE.findall(text)} or {"extend"}, _MODE.sub("", text).strip()
    if others:
        raise SlaError(f"{path(profile)} has two modes. Keep one line: `mode: extend` or `mode: replace`.")
    if mode not in ("extend", "replace"):
        raise SlaError(f"The mode in {path(profile)} is {mode[:40]!r}. Make it `mode: extend` or `mode: replace`.")
    if mode == "replace" and not own:
        raise SlaError(
            f"{path(profile)} replaces the analysis with nothing. Write your own, or make it `mode: extend`."
        )
    if len(own) > MAX_CHARACTERS:
        raise _too_long(profile)
    built_in = [paths.template("improve/analysis.md").strip()] * (mode == "extend")
    yours = [paths.template("improve/own-priorities.md").strip(), prompt_text.tagged("user-priorities", own)] * bool(
        own
    )
    return "\n\n".join([*built_in, *yours])

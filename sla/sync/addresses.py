"""The address of a sync remote: checked on the way in, and without credentials on the way out."""

import os
import re

from sla.core.errors import SlaError
from sla.runtime import paths


def checked(given: str) -> str:
    """A folder becomes an absolute path, since a detached sync runs elsewhere."""
    given = given.strip()
    if not given or given.startswith("-") or not given.isprintable() or re.match(r"(?i)(ext|fd):", given):
        raise SlaError(
            f"{shown(given)!r} is not the address of a git repository. "
            "Give a URL, HOST:PATH, or a folder (as ./NAME if its name is unusual)."
        )
    if re.match(r"[^/\\]{2,}:", given):
        return given
    folder = os.path.abspath(os.path.expanduser(given))
    if paths.is_within(os.path.realpath(folder), os.path.realpath(paths.home())):
        raise SlaError(f"{folder} is inside sla's own folder. Choose one that your other machines can reach.")
    return folder


def is_on_disk(remote: str) -> bool:
    return os.path.isabs(remote) or remote.startswith("file://")


def shown(text: str) -> str:
    """An address, or a message with addresses in it."""
    return re.sub(r"(?<!ssh)://[^/\s]*@", "://", text)

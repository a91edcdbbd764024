"""Validates the address of a sync remote, and removes credentials from it for display."""

import os
import re

from sla.core.errors import SlaError
from sla.runtime import paths

# These git transports run a command or use a file descriptor.
_UNSAFE_TRANSPORT = re.compile(r"(?i)(ext|fd):")
# A URL or HOST:PATH. A single letter before the colon is a Windows drive.
_NETWORK_ADDRESS = re.compile(r"[^/\\]{2,}:")


def checked(given: str) -> str:
    """Returns the address to store. A folder is made absolute, because a background sync runs in another folder."""
    given = given.strip()
    if not given or given.startswith("-") or not given.isprintable() or _UNSAFE_TRANSPORT.match(given):
        raise SlaError(
            f"{shown(given)!r} is not the address of a git repository. "
            "Give a URL, HOST:PATH, or a folder (as ./NAME if its name is unusual)."
        )
    if _NETWORK_ADDRESS.match(given):
        return given
    folder = os.path.abspath(os.path.expanduser(given))
    if paths.is_within(os.path.realpath(folder), os.path.realpath(paths.home())):
        raise SlaError(f"{folder} is inside sla's own folder. Choose one that your other machines can reach.")
    return folder


def is_on_disk(remote: str) -> bool:
    return os.path.isabs(remote) or remote.startswith("file://")


def shown(text: str) -> str:
    """Removes the user name and password from every URL in the text, except ssh URLs."""
    return re.sub(r"(?<!ssh)://[^/\s]*@", "://", text)

"""Extra folders that the user has added, such as a handbook. A run reads them, and may propose edits to them."""

import os
import re
from dataclasses import dataclass

from sla.core import transaction
from sla.core.errors import SlaError
from sla.core.screen import clean
from sla.core.state_file import OnDamage, StateFile
from sla.core.transaction import Transaction
from sla.core.workspace import Workspace
from sla.proposals import statuses, storage
from sla.proposals.edits_payload import stored_edits
from sla.proposals.proposal import IMPROVEMENT
from sla.runtime import paths
from sla.runtime.paths import Profile
from sla.store.facts import one_line
from sla.store.store import Store

MAX_DESCRIPTION = 500


@dataclass(frozen=True)
class Folder:
    """A `read_only` folder is only context: no proposal edits it, and a finding needs evidence from elsewhere too."""

    name: str
    path: str
    description: str
    read_only: bool = False

    def __post_init__(self) -> None:
        if not os.path.isabs(self.path):
            raise ValueError(f"the path of {self.name} is not absolute")

    def holds(self, path: str) -> bool:
        return paths.is_within(os.path.realpath(path), os.path.realpath(self.path))


_FILE = StateFile(
    list[Folder], OnDamage.REFUSE, fix="Delete it, and name the folders again with `sla improve folder add`.", indent=1
)


def _path(profile: Profile) -> str:
    return profile.path("improve", "folders.json")


def named(profile: Profile) -> list[Folder]:
    return _FILE.read(_path(profile)) or []


def add(txn: Transaction, profile: Profile, name: str, path: str, description: str, read_only: bool) -> Folder:
    """Adds the folder, or replaces the one with the same name."""
    folder = Folder(name, os.path.abspath(os.path.expanduser(path)), one_line(clean(description)), read_only)
    if not re.fullmatch(r"\w[\w.-]{0,39}", name):
        raise SlaError("A folder's name has up to 40 letters, digits, dots and hyphens, such as handbook.")
    if not 0 < len(folder.description) <= MAX_DESCRIPTION:
        raise SlaError(f"Say in 1 to {MAX_DESCRIPTION} characters what the folder holds, with --description.")
    if not os.path.isdir(folder.path):
        raise SlaError(f"{folder.path} is not a folder. Give one that exists.")
    if folder.holds(paths.home()) or paths.is_within(os.path.realpath(folder.path), os.path.realpath(paths.home())):
        raise SlaError(f"{folder.path} overlaps sla's home, with every project's memory. Name a narrower folder.")
    _store(txn, profile, [*(each for each in named(profile) if each.name != name), folder])
    return folder


def withdraw(txn: Transaction, store: Store, folder: Folder) -> list[str]:
    """Closes the waiting proposals that would write into a folder which is now read-only, and returns their ids."""
    if not folder.read_only:
        return []
    closed = []
    for proposal in storage.everything(store.profile):
        if proposal.kind != IMPROVEMENT or not proposal.is_open:
            continue
        if any(folder.holds(edit.path) for edit in stored_edits(store.profile, proposal)):
            statuses.close(txn, store, proposal, reason=f"the folder {folder.name} is read-only")
            closed.append(proposal.id)
    return closed


def remove(workspace: Workspace, name: str) -> None:
    with transaction.begin(workspace) as txn:
        if name not in (each.name for each in named(workspace.profile)):
            raise SlaError(f"No folder is named {name!r}. `sla improve folder list` shows them.")
        _store(txn, workspace.profile, [each for each in named(workspace.profile) if each.name != name])


def _store(txn: Transaction, profile: Profile, found: list[Folder]) -> None:
    txn.commit([transaction.put(_path(profile), _FILE.encode(found))])

"""Checks that a proposal may write to a file."""

import os

from sla.core.errors import SlaError
from sla.core.screen import printable
from sla.proposals import targets
from sla.proposals.proposal import Proposal
from sla.runtime import files, paths
from sla.store.changes import Change
from sla.store.scopes import Scope


class ChangedError(SlaError):
    """A proposal's file has changed since it was proposed. Rebasing may still apply it."""

    def __init__(self, proposal: Proposal, path: str) -> None:
        self.cause = f"{printable(paths.tilde(path))} has changed since this was proposed"
        super().__init__(
            f"{self.cause}, so nothing was written. `sla proposals show {proposal.id} --rebase` shows the change on "
            f"top of the file as it is now, and `sla proposals accept {proposal.id} --rebase` applies that."
        )


def check_writable(path: str, root: str) -> None:
    """Raises an error unless the path is a plain, writable file inside `root`, or can be created there."""
    targets.check_inside(path, root)
    real = os.path.realpath(path)
    if os.path.lexists(real) and not os.path.isfile(real):
        raise SlaError(f"{printable(paths.tilde(path))} is not a plain file, so sla will not write there.")
    for each in (root, os.path.dirname(real), real):
        existing = _nearest_existing(each)
        # The mode is checked too, because `os.access` allows the superuser anything.
        if not (os.access(existing, os.W_OK) and os.stat(existing).st_mode & 0o222):
            where = printable(paths.tilde(existing))
            raise SlaError(f"{where} is read-only, so nothing was written. Make it writable, and accept again.")


def check_scope_writable(change: Change, scope: Scope) -> None:
    """Checks the writes that go into the repository, if this is the team scope."""
    if not scope.is_team:
        return
    for _, write in change.writes:
        if paths.is_within(write.path, scope.team_checkout) and not paths.is_within(write.path, paths.home()):
            check_writable(write.path, scope.team_checkout)


def _nearest_existing(path: str) -> str:
    missing = files.missing_folders(path)
    if missing:
        return os.path.dirname(missing[0])
    return path

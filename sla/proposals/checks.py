"""What must hold before a proposal writes to a file."""

import os

from sla.core.errors import SlaError
from sla.proposals import Proposal, targets
from sla.proposals.edits import printable
from sla.runtime import files, paths


class ChangedError(SlaError):
    def __init__(self, proposal: Proposal, path: str) -> None:
        self.cause = f"{printable(paths.tilde(path))} has changed since this was proposed"
        super().__init__(
            f"{self.cause}, so nothing was written. `sla proposals show {proposal.id} --rebase` shows the change on "
            f"top of the file as it is now, and `sla proposals accept {proposal.id} --rebase` applies that."
        )


def check_writable(path: str, root: str) -> None:
    targets.check_inside(path, root)
    real = os.path.realpath(path)
    if os.path.lexists(real) and not os.path.isfile(real):
        raise SlaError(f"{printable(paths.tilde(path))} is not a plain file, so sla will not write there.")
    for each in (root, os.path.dirname(real), real):
        existing = os.path.dirname(missing[0]) if (missing := files.missing_folders(each)) else each
        # The mode counts too, since the superuser has access to anything.
        if not (os.access(existing, os.W_OK) and os.stat(existing).st_mode & 0o222):
            where = printable(paths.tilde(existing))
            raise SlaError(f"{where} is read-only, so nothing was written. Make it writable, and accept again.")

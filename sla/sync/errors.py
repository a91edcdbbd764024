"""The sync errors that callers handle specially."""

from sla.core.errors import SlaError


class UnreachableError(SlaError):
    """The remote did not answer, or denied access. The user gets no notice, because being offline is normal."""


class RejectedError(SlaError):
    """The remote refused a push."""


class GitError(SlaError):
    """A git command that needs no network failed."""


class DamagedError(SlaError):
    """The remote does not hold what sla last put there."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"The sync remote {what}. Nothing was taken from it, and your memory here is untouched. "
            "Restore the remote, or run `sla sync repair` to repair it from this machine."
        )

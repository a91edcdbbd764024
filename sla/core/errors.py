"""Failures that the user can act on. The message is a sentence that names the cause and the fix."""


class SlaError(Exception):
    pass


class ParseError(SlaError):
    """Text that is not what its format asks for. Whoever read the file adds its name."""

    def __init__(self, reason: str, line: int) -> None:
        super().__init__(f"line {line}: {reason}")


class BusyError(SlaError):
    """Another process holds a lock."""


class DiskError(SlaError):
    def __init__(self, path: str, cause: OSError) -> None:
        super().__init__(
            f"Cannot write {path}: {cause.strerror or cause}. Nothing was changed. "
            "Check that the disk has room and that you may write there, then try again."
        )


class ReadOnlyError(DiskError):
    """sla may not write to its home at all, as inside a sandbox."""


class DamagedRegistryError(SlaError):
    def __init__(self, damaged: list[str]) -> None:
        self.cause = f"{damaged[0]} is damaged and there is no good copy, so nothing is learned or recalled."
        self.fix = (
            f"Restore it from a backup. Or delete {' and '.join(damaged)}, set your folder rules again, and run "
            "`sla init` in each project, then `sla pause` where it was paused. Your memory is not in that file."
        )
        super().__init__(f"{self.cause} {self.fix}")

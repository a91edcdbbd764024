"""File locks that the operating system releases when their holder dies."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sla.core.errors import BusyError, DiskError, ReadOnlyError
from sla.runtime import files, paths

TIMEOUT_SECONDS = 120


@contextmanager
def held(timeout: float = TIMEOUT_SECONDS, name: str = "lock") -> Iterator[None]:
    """Hold the lock of this name in sla's home, waiting at most `timeout` seconds for it.

    The default name is the store's lock, which `transaction.begin` takes.
    """
    path = paths.home(name)
    try:
        files.make_folders(paths.home())
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise ReadOnlyError(paths.home(), error) from error
        raise DiskError(paths.home(), error) from error
    try:
        deadline = time.monotonic() + timeout
        pause = 0.002
        while not files.try_lock(descriptor):
            if time.monotonic() > deadline:
                raise BusyError(f"Another sla command has held {path} for {timeout:g} seconds. End it and try again.")
            time.sleep(pause)
            pause = min(pause * 1.5, 0.1)
        yield
    finally:
        os.close(descriptor)

"""Locks that the system frees when their holder dies. Every writer holds the one named "lock"."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sla.core.errors import BusyError, DiskError, ReadOnlyError
from sla.runtime import files, paths

PATIENCE_SECONDS = 120


@contextmanager
def held(patience: float = PATIENCE_SECONDS, name: str = "lock") -> Iterator[None]:
    path = paths.home(name)
    try:
        files.make_folders(paths.home())
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        is_forbidden = error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
        raise (ReadOnlyError if is_forbidden else DiskError)(paths.home(), error) from error
    try:
        deadline, pause = time.monotonic() + patience, 0.002
        while not files.try_lock(descriptor):
            if time.monotonic() > deadline:
                raise BusyError(f"Another sla command has held {path} for {patience:g} seconds. End it and try again.")
            time.sleep(pause)
            pause = min(pause * 1.5, 0.1)
        yield
    finally:
        os.close(descriptor)

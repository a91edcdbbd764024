"""Stops a job that read the store before a purge from sending or writing what it read.

A purge does not wait for a model. It changes a mark, which a job compares with the one that it began with.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Concatenate, ParamSpec, TypeVar

from sla.core.errors import SlaError
from sla.core.workspace import Workspace
from sla.runtime import files, ids, paths

P = ParamSpec("P")
T = TypeVar("T")


class PurgedError(SlaError):
    def __init__(self) -> None:
        super().__init__("Something was purged while this ran, so what it had read was dropped. Run it again.")


def _path() -> str:
    return paths.home("purged")


def announce() -> None:
    """Change the mark, so that every job that is under way drops what it has read."""
    files.replace(_path(), f"{ids.new_id()}\n".encode())


@contextmanager
def watching(workspace: Workspace) -> Iterator[None]:
    """Note the mark, so that `check` can tell of a purge. Enter this before reading for a model. It may be nested."""
    job = workspace.job
    if job.purge_mark is not None:
        yield
        return
    job.purge_mark = files.read_text(_path())
    try:
        yield
    finally:
        job.purge_mark = None


def check(workspace: Workspace) -> None:
    """Raise `PurgedError` if something was purged since `watching` was entered."""
    mark = workspace.job.purge_mark
    if mark is not None and mark != files.read_text(_path()):
        raise PurgedError


def restarting(job: Callable[Concatenate[Workspace, P], T]) -> Callable[Concatenate[Workspace, P], T]:
    """Decorate a job so that it runs again from its start whenever a purge stops it."""

    @functools.wraps(job)
    def run(workspace: Workspace, /, *arguments: P.args, **options: P.kwargs) -> T:
        if workspace.job.purge_mark is not None:
            # The caller has read something too, so it is the one to start again.
            return job(workspace, *arguments, **options)
        while True:
            try:
                with watching(workspace):
                    return job(workspace, *arguments, **options)
            except PurgedError:
                continue

    return run

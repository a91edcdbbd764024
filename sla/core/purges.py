"""Stops a job that read the store before a purge from sending or writing what it read.

A purge does not wait for a model. It changes a mark, which a job compares with the one that it began with.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from sla.core.errors import SlaError
from sla.runtime import files, ids, paths

P = ParamSpec("P")
T = TypeVar("T")

_mark_at_start: str | None = None


class PurgedError(SlaError):
    def __init__(self) -> None:
        super().__init__("Something was purged while this ran, so what it had read was dropped. Run it again.")


def _path() -> str:
    return paths.home("purged")


def announce() -> None:
    files.replace(_path(), f"{ids.new_id()}\n".encode())


@contextmanager
def watching() -> Iterator[None]:
    """Enter this before reading what a model will get. May be nested."""
    global _mark_at_start
    if _mark_at_start is not None:
        yield
        return
    _mark_at_start = files.read_text(_path())
    try:
        yield
    finally:
        _mark_at_start = None


def check() -> None:
    if _mark_at_start is not None and _mark_at_start != files.read_text(_path()):
        raise PurgedError


def restarting(job: Callable[P, T]) -> Callable[P, T]:
    """Runs the job again from its start whenever a purge stops it."""

    @functools.wraps(job)
    def run(*arguments: P.args, **options: P.kwargs) -> T:
        if _mark_at_start is not None:
            return job(*arguments, **options)  # The caller has read something too, so it is the one to start again.
        while True:
            try:
                with watching():
                    return job(*arguments, **options)
            except PurgedError:
                continue

    return run

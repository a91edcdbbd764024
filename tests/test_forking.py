"""The suite would still pass, only slowly, if detached processes stopped reaching the fork server."""

import fcntl
import sys

import pytest

from tests.support.product import init, say, texts
from tests.support.reviewing import wait_until


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the sandbox's processes in /proc")
def test_a_drain_is_handed_over_to_a_fork(box):
    def has_fork():
        return any(box.is_fork(pid) for pid in box.processes())

    init(box)
    with (box.home / ".sla/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        say(box, "remember: Fares are in whole cents.")
        wait_until(has_fork)
    assert box.settle() and texts(box) == ["Fares are in whole cents."]

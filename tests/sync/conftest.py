import os
import time
from contextlib import nullcontext

import pytest

from sla.llm import process
from sla.sync import crypto
from tests.sync.machines import Fleet


def without_watchdog(folder, seconds, leftovers):
    """The watchdog is one more Python for each call of git, and acts only if sla, here this process, is killed."""
    return nullcontext(process.Supervisor(folder, time.monotonic() + seconds, watchdog_pipe=-1))


@pytest.fixture
def fleet(box, monkeypatch):
    monkeypatch.setattr(crypto, "SCRYPT_COST", 2**4)
    monkeypatch.setattr(process, "supervised", without_watchdog)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.chdir(box.root)
    with Fleet(box) as made:
        yield made


@pytest.fixture
def pair(fleet):
    return fleet.machine("a"), fleet.machine("b")

import pytest

from sla.sync import crypto
from tests.sync.machines import Fleet


@pytest.fixture
def fleet(box, monkeypatch):
    monkeypatch.setattr(crypto, "SCRYPT_COST", 2**4)
    monkeypatch.chdir(box.root)
    with Fleet(box) as made:
        yield made


@pytest.fixture
def pair(fleet):
    return fleet.machine("a"), fleet.machine("b")

import pytest

from tests.support.agents import Agents
from tests.support.model import Model


@pytest.fixture
def model(box):
    server = Model()
    yield server
    # A detached process may still be talking to it, and some agents retry a vanished server for ever.
    box.settle()
    server.close()


@pytest.fixture
def agents(box, model):
    return Agents(box, model)

import pytest

from tests.support.improving import Model
from tests.support.product import init


@pytest.fixture
def model(box):
    init(box)
    return Model(box)

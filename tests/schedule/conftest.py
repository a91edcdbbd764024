import pytest

from tests.schedule.schedulers import Cron


@pytest.fixture
def cron(box):
    return Cron(box)

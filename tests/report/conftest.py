import pytest

from tests.support.browser import Browser


@pytest.fixture
def browser(box):
    chromium = Browser(box)
    yield chromium
    chromium.close()

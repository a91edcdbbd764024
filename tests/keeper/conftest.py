import pytest

from tests.support.product import init
from tests.support.reviewing import Reviewer


@pytest.fixture
def judge(box):
    init(box, "claude-code", "codex")
    return Reviewer(box)

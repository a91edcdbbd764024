import os

import pytest

from sla.agents.history.index import History
from sla.core.workspace import Workspace
from tests.support.product import ALL_AGENTS, init


@pytest.fixture
def inside(box, monkeypatch):
    """Puts this process into the sandbox."""
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(box.project)


@pytest.fixture
def history(box, inside):
    init(box, *ALL_AGENTS)
    with History(Workspace()) as opened:
        yield opened

import pytest

from tests.support.product import init


@pytest.fixture
def office(box):
    """A project in the profile `work`, beside the box's own in `default`."""
    folder = box.repo("office")
    box.sla("profile", "new", "work")
    init(box)
    init(box, cwd=folder, env={"SLA_PROFILE": "work"})
    return folder

import pytest

from tests.support import teams
from tests.support.product import init


@pytest.fixture
def mate(box, tmp_path_factory, system_bin):
    """`box` is enrolled, and shares a remote with this teammate, who is not."""
    init(box)
    other = teams.teammate(tmp_path_factory.mktemp("mate"), system_bin, teams.host(box))
    yield other
    other.close()
